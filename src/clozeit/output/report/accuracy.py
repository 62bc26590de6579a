"""The report's data on a benchmark of minimal pairs, from the accuracy table."""

from dataclasses import dataclass
from typing import Any

from clozeit.analysis.tables.accuracy import ALL_PAIRS, BY_COLUMN, EQUAL_PIECES
from clozeit.output.report.labels import LevelChange, build_design_terms
from clozeit.output.report.selection import Tables, get_records, group_records
from clozeit.output.report.signature import StudyMetadata, get_models


@dataclass(frozen=True)
class AccuracyResult:
    """One model's accuracy for one level against the baseline, as rows of the accuracy table."""

    change: LevelChange
    model_kind: str
    overall: Any
    equal_tokens: Any
    category_rows: list[Any]  # one for each value of each column of the sheet
    incomplete_count: int  # items that lack one of the two sentences

    @property
    def labeled_rows(self) -> list[tuple[str, Any]]:
        """Each row with its label: all pairs, those with equal token counts, and then each category."""
        category_rows = [(f"{row.column}: {row.value}", row) for row in self.category_rows]
        return [("all pairs", self.overall), ("equal token counts", self.equal_tokens), *category_rows]


def build_accuracy_results(tables: Tables, study: StudyMetadata, model: str) -> list[AccuracyResult]:
    """Return a result of ``model`` for each measure and level, or none if ``tables`` has no accuracy."""
    results = []
    for (_, term), rows in group_records(get_records(tables, "accuracy", model), "measure", "term").items():
        subsets = group_records(rows, "subset")
        (overall,), (equal_tokens,) = subsets[ALL_PAIRS,], subsets[EQUAL_PIECES,]
        results.append(
            AccuracyResult(
                build_design_terms(study)[term][0],
                get_models(study)[model]["kind"],
                overall,
                equal_tokens,
                subsets[BY_COLUMN,],
                incomplete_count=max(0, tables["observations"]["item"].nunique() - overall.n_pairs),
            )
        )
    return results
