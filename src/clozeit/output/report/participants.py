"""Whether participants and a model agree on each effect of a design, given each scale's direction."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from clozeit.output.report.conditions import DesignResult, classify_effect
from clozeit.output.report.labels import LevelChange, build_design_terms
from clozeit.output.report.selection import Tables
from clozeit.output.report.signature import StudyMetadata
from clozeit.schema.columns import Term
from clozeit.schema.keys import WHOLE_SENTENCE_REGION
from clozeit.schema.measures import ALL_MEASURES
from clozeit.schema.scales import infer_direction

# The values of ``EffectAgreement.outcome``.
OUTCOME_TERMS = (
    Term("agree", "The participants and the model both show a clear effect, in the same direction."),
    Term("disagree", "The participants and the model both show a clear effect, in opposite directions."),
    Term("participants only", "The participants' effect is clear, and the model's is not."),
    Term("model only", "The model's effect is clear, and the participants' is not."),
    Term("neither", "Neither the participants nor the model show a clear effect."),
)


@dataclass(frozen=True)
class MeasureEffects:
    """The participants' effects, or a model's, on one measure and region."""

    rows: pd.DataFrame
    region: str
    measure: str
    direction: int  # 1 if a higher value means easier, -1 if harder


@dataclass(frozen=True)
class EffectAgreement:
    """One effect in the participants' data and in the model's."""

    changes: list[LevelChange]
    human_row: Any  # a row of human_contrasts
    model_row: Any
    human_sign: int  # 1 if the level is significantly easier than the baseline, -1 if harder, else 0
    model_sign: int

    @property
    def factor_names(self) -> tuple[str, ...]:
        """The names of the effect's factors."""
        return tuple(change.factor for change in self.changes)

    @property
    def outcome(self) -> str:
        """The label of one of ``OUTCOME_TERMS``."""
        if self.human_sign and self.model_sign:
            return "agree" if self.human_sign == self.model_sign else "disagree"
        if self.human_sign:
            return "participants only"
        return "model only" if self.model_sign else "neither"


@dataclass(frozen=True)
class ParticipantComparison:
    """One behavioral measure compared with one model, effect by effect."""

    model: str
    level: str
    human_effects: MeasureEffects
    model_effects: MeasureEffects
    effects: list[EffectAgreement]

    def is_about(self, result: DesignResult) -> bool:
        """Return True if the model's side of this comparison is ``result``."""
        effects = self.model_effects
        return (self.model, effects.region, effects.measure) == (result.model, result.region, result.measure)


def build_participant_comparisons(tables: Tables, study: StudyMetadata) -> list[ParticipantComparison]:
    """Return a comparison for each behavioral measure in ``tables`` and each model of ``study``.

    A behavioral measure is compared with the design's first measure that has the same region.
    """
    if "human_contrasts" not in tables:
        return []
    model_comparisons, effects = [], tables["human_contrasts"]
    effects = effects[~effects["human_measure"].isin(["cloze_entropy_bits", "cloze_score"])]
    contrasts = tables["contrasts"]
    for key, rows in effects.groupby(["human_level", "human_measure", "region"], sort=False):
        level, measure, region = map(str, key)
        human_effects = MeasureEffects(rows, region, measure, _get_direction(level, measure, study))
        region_contrasts = contrasts[contrasts["region"] == region]
        if region_contrasts.empty:  # a rating is of the whole sentence, and so is a likelihood
            region_contrasts = (
                contrasts
                if region == WHOLE_SENTENCE_REGION
                else contrasts[contrasts["region"] == WHOLE_SENTENCE_REGION]
            )
        for (model, model_region), model_rows in region_contrasts.groupby(["model", "region"], sort=False):
            name = model_rows["measure"].iloc[0]
            measure_rows = model_rows[model_rows["measure"] == name]
            direction = ALL_MEASURES[name].direction
            model_effects = MeasureEffects(measure_rows, str(model_region), name, direction)
            agreements = _build_agreements(human_effects, model_effects, study)
            model_comparisons.append(
                ParticipantComparison(str(model), level, human_effects, model_effects, agreements)
            )
    return model_comparisons


def _build_agreements(
    human_effects: MeasureEffects, model_effects: MeasureEffects, study: StudyMetadata
) -> list[EffectAgreement]:
    changes = build_design_terms(study)
    return [
        EffectAgreement(
            changes[human_row.term],
            human_row,
            model_row,
            classify_effect(human_row, human_effects.direction),
            classify_effect(model_row, model_effects.direction),
        )
        for human_row, model_row in zip(
            human_effects.rows.itertuples(), model_effects.rows.itertuples(), strict=True
        )
    ]


def _get_direction(level: str, measure: str, study: StudyMetadata) -> int:
    sheet = study["settings"]["human"].get("words" if level == "token" else "sentences") or {}
    return infer_direction(level, measure, sheet.get("higher"))
