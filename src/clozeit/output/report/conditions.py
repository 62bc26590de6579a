"""The report's data on a factorial design: its contrasts and their confounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from clozeit.analysis.stats.estimates import ALPHA, TIE_TOLERANCE
from clozeit.analysis.tables.experiment import get_confound_columns, get_factor_column
from clozeit.output.report.labels import (
    LevelChange,
    build_design_terms,
    format_term_label,
    get_level_label,
    parse_factors,
)
from clozeit.output.report.selection import Tables, get_records, group_records
from clozeit.output.report.signature import StudyMetadata, get_models
from clozeit.schema.measures import ALL_MEASURES

# With many items, even 0.02 Zipf units are significant, so smaller imbalances are not reported.
_MIN_IMBALANCE_BY_UNIT = {"letters": 0.5}
_DEFAULT_MIN_IMBALANCE = 0.1


@dataclass(frozen=True)
class EffectResult:
    """A main effect or an interaction, with its confounds and its per-item estimates."""

    row: Any  # a row of the contrasts table
    changes: list[LevelChange]  # one for a main effect, and more for an interaction
    imbalances: list[Any]  # significant rows of balance, aggregated in the same way as the measure
    item_rows: list[Any]  # its rows of item_effects

    @property
    def opposing_items(self) -> list[Any]:
        """The rows of the items whose estimate has the opposite sign to the overall one."""
        return [row for row in self.item_rows if row.against]

    @property
    def label(self) -> str:
        """The display name of the effect's term."""
        return format_term_label(self.changes)

    @property
    def factor_names(self) -> tuple[str, ...]:
        """The names of the effect's factors."""
        return tuple(change.factor for change in self.changes)

    @property
    def is_interaction(self) -> bool:
        """True if the effect has several factors."""
        return len(self.changes) > 1

    @property
    def is_tested(self) -> bool:
        """True if the effect has a p-value, or is the same nonzero value in all items."""
        return pd.notna(self.row.p_value) or self.is_significant

    @property
    def is_scoped(self) -> bool:
        """True if a compared group has too few documents for the effect to generalize to other texts."""
        return self.row.is_scoped

    @property
    def is_significant(self) -> bool:
        """True if the effect differs significantly from 0."""
        return is_significant(self.row)

    @property
    def sign(self) -> int:
        """1 if the level is significantly easier than the baseline, -1 if harder, else 0."""
        return classify_effect(self.row, ALL_MEASURES[self.row.measure].direction)


@dataclass(frozen=True)
class DesignResult:
    """One model's result on one region and measure."""

    model: str
    region: str
    measure: str
    effects: list[EffectResult]


def build_design_results(tables: Tables, study: StudyMetadata) -> list[DesignResult]:
    """Return a result for each model, region and measure of ``tables``; empty if ``study`` has no design."""
    if not study.get("design"):
        return []
    effects = {model: build_effects(tables, model, study) for model in get_models(study)}
    results = []
    keys = tables["conditions"][["model", "region", "measure"]].drop_duplicates()
    for model, region, measure in keys.itertuples(index=False):
        region_effects = [
            effect
            for effect in effects[model]
            if (effect.row.region, effect.row.measure) == (region, measure)
        ]
        results.append(DesignResult(model, region, measure, region_effects))
    return results


def build_effects(tables: Tables, model: str, study: StudyMetadata) -> list[EffectResult]:
    """Return each effect of the design of ``study`` for ``model``, from ``tables``."""
    changes = build_design_terms(study)
    imbalances = list(filter(_is_notable_imbalance, get_records(tables, "balance", model)))
    item_rows = group_records(get_records(tables, "item_effects", model), "region", "measure", "term")
    effects = []
    for row in get_records(tables, "contrasts", model):
        confounds = get_confound_columns(row.measure, row.region, tables["observations"])
        effect_imbalances = [
            imbalance
            for imbalance in imbalances
            if (imbalance.region, imbalance.term) == (row.region, row.term) and imbalance.measure in confounds
        ]
        effects.append(
            EffectResult(
                row, changes[row.term], effect_imbalances, item_rows[row.region, row.measure, row.term]
            )
        )
    return effects


def is_significant(row: Any) -> bool:
    """Return True if the interval of the contrast ``row`` excludes 0, or all items show one nonzero value."""
    if pd.isna(row.p_value):
        return abs(row.estimate) > TIE_TOLERANCE and row.n_items > 1
    return row.p_value < ALPHA


def classify_effect(row: Any, direction: int) -> int:
    """Return 1 if the contrast ``row`` is significantly towards easier, -1 if towards harder, else 0.

    ``direction`` is 1 if a higher value of its measure means easier, and -1 if harder.
    """
    if not is_significant(row):
        return 0
    return direction if row.estimate > 0 else -direction


def format_condition(row: Mapping[Any, Any], study: StudyMetadata) -> str:
    """Return the levels of ``row`` on the factors of ``study``, joined by commas."""
    return ", ".join(
        get_level_label(factor, row[get_factor_column(factor)], study) for factor in parse_factors(study)
    )


def _is_notable_imbalance(row: Any) -> bool:
    threshold = _MIN_IMBALANCE_BY_UNIT.get(ALL_MEASURES[row.measure].unit, _DEFAULT_MIN_IMBALANCE)
    return is_significant(row) and abs(row.estimate) >= threshold
