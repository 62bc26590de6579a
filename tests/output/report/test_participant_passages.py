"""The answer's sentence on participants."""

from types import SimpleNamespace

import pandas as pd
import pytest

from clozeit.output.report.labels import LevelChange
from clozeit.output.report.participants import EffectAgreement, MeasureEffects, ParticipantComparison
from clozeit.output.report.templating import render_passage


def build_comparison(signs_by_level):
    """Return a comparison on one factor, from the participants' and the model's sign at each level."""
    effects = [
        EffectAgreement([LevelChange(factor="object", level=level, baseline="plausible")], None, None, *signs)
        for level, signs in signs_by_level.items()
    ]
    measure_effects = MeasureEffects(pd.DataFrame(), "noun", "ms", -1)
    return ParticipantComparison("model", "token", measure_effects, measure_effects, effects)


@pytest.mark.parametrize(
    ("possible_signs", "odd_signs", "expected"),
    [
        ((0, -1), (0, -1), "Only the model shows a clear effect of object."),
        ((0, 0), (-1, -1), "The participants agree with the model on object (odd)."),
    ],
)
def test_agreement_names_levels_only_if_outcomes_differ(possible_signs, odd_signs, expected):
    comparison = build_comparison({"possible": possible_signs, "odd": odd_signs})
    assert render_passage("participants.summarize_agreement", [comparison]) == expected


@pytest.mark.parametrize(("level", "has_caveat"), [("token", True), ("gap", False)])
def test_correlation_with_reading_times_is_marked_as_uncontrolled(level, has_caveat):
    row = SimpleNamespace(
        level=level, measure="surprisal_bits", human_measure="ms", spearman=0.5, ci_low=0.3, ci_high=0.7
    )
    text = render_passage("participants.summarize_correlations", [row], {"settings": {}})
    assert text.endswith("[0.30, 0.70] (not controlled for length or frequency).") == has_caveat
