"""Each model's findings: its verdicts, copied from the claims table, with their caveats."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from clozeit.analysis.tables.claims import CONTRADICTED, INCONCLUSIVE, SUPPORTED
from clozeit.output.report.controls import NOT_RUN, Caveat, find_caveats
from clozeit.output.report.selection import Tables, get_records
from clozeit.output.report.signature import StudyMetadata, get_models

MAX_GENRES = 4  # genres that are described individually


@dataclass(frozen=True)
class EvaluatedClaim:
    """A claim's result, with its caveats in descending order of severity."""

    row: Any  # a row of the claims table
    caveats: list[Caveat]


@dataclass(frozen=True)
class ModelFindings:
    """One model's claim verdicts."""

    model: str
    claims: list[EvaluatedClaim]
    split_rows: list[Any]  # one row of dictionary per genre; empty if no target is split

    @property
    def verdict_counts(self) -> dict[str, int]:
        """The claim count of each verdict, with the decided verdicts first."""
        totals = Counter(claim.row.verdict for claim in self.claims)
        return {
            verdict: totals[verdict] for verdict in (SUPPORTED, CONTRADICTED, INCONCLUSIVE) if totals[verdict]
        }

    @property
    def estimated_claims(self) -> list[EvaluatedClaim]:
        """The claims that have an estimate."""
        return [claim for claim in self.claims if pd.notna(claim.row.estimate)]

    @property
    def decided_claims(self) -> list[EvaluatedClaim]:
        """The claims that are supported or contradicted."""
        return [claim for claim in self.claims if claim.row.verdict != INCONCLUSIVE]

    @property
    def scoped_claims(self) -> list[EvaluatedClaim]:
        """The tested claims whose verdict is about the study's texts, and not about their genres."""
        return [claim for claim in self.claims if claim.row.is_scoped]

    @property
    def worst_caveat_counts(self) -> Counter[str]:
        """The count of decided claims by the kind of their most severe caveat."""
        return Counter(claim.caveats[0].kind for claim in self.decided_claims if claim.caveats)

    @property
    def unchecked_count(self) -> int:
        """The count of decided claims with a control that could not be run."""
        return sum(any(caveat.kind == NOT_RUN for caveat in claim.caveats) for claim in self.decided_claims)


def build_model_findings(tables: Tables, study: StudyMetadata) -> list[ModelFindings]:
    """Return the ``ModelFindings`` of each model of ``study``, built from ``tables``."""
    return [_build_findings(tables, study, model) for model in get_models(study)]


def group_claim_rows(all_findings: list[ModelFindings]) -> list[tuple[Any, ...]]:
    """Return a tuple for each claim, with its row from each of ``all_findings``.

    The list is empty unless there are several models and at least one has an estimate.
    """
    if len(all_findings) < 2 or not any(findings.estimated_claims for findings in all_findings):
        return []
    return list(zip(*([claim.row for claim in findings.claims] for findings in all_findings), strict=True))


def is_replication(study: StudyMetadata) -> bool:
    """Return True if ``study`` replicates the slides: it has no design, or has both compared genres."""
    return not study.get("design") or set(study["settings"]["compare"]) <= set(study["corpus"]["genres"])


def has_claims(tables: Tables, study: StudyMetadata) -> bool:
    """Return True if ``tables`` has claims, or if ``study`` is a replication that must explain why not."""
    return len(tables["claims"]) > 0 or is_replication(study)


def select_genre_rows(rows: list[Any], study: StudyMetadata) -> list[Any]:
    """Return the first of ``rows`` for each described genre: those ``study`` compares, then the largest."""
    sentence_counts = study["corpus"]["genres"]
    ranked_genres = dict.fromkeys(
        [*study["settings"]["compare"], *sorted(sentence_counts, key=lambda genre: -sentence_counts[genre])]
    )
    first_rows = {row.genre: row for row in reversed(rows)}
    return [first_rows[genre] for genre in ranked_genres if genre in first_rows][:MAX_GENRES]


def _build_findings(tables: Tables, study: StudyMetadata, model: str) -> ModelFindings:
    target_rows = [
        row for row in get_records(tables, "dictionary", model) if row.scope == "targets" and row.total
    ]
    sensitivity = get_records(tables, "sensitivity", model)
    return ModelFindings(
        model,
        claims=[
            EvaluatedClaim(row, find_caveats(row, sensitivity, study))
            for row in get_records(tables, "claims", model)
        ],
        split_rows=select_genre_rows(target_rows, study) if any(row.split for row in target_rows) else [],
    )
