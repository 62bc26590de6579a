"""Caveats: how the sensitivity controls affect a claim's verdict.

A control is a reanalysis with one setting changed: a row of the sensitivity table.
"""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from clozeit.analysis.tables.claims import INCONCLUSIVE
from clozeit.output.report.labels import map_slide_genres
from clozeit.output.report.signature import StudyMetadata
from clozeit.schema.columns import Term
from clozeit.schema.contrasts import CLAIMS

# In descending order of severity.
CAVEAT_TERMS = (
    Term("reversed", "A control gives the opposite verdict."),
    Term("not confirmed", "A control is inconclusive."),
    Term("too few words", "A control is inconclusive, but keeps few targets and allows the estimate."),
    Term("control not run", "A control leaves too little to test."),
    Term("decided by a control", "A control decides an inconclusive claim."),
)
CAVEAT_KINDS = tuple(term.label for term in CAVEAT_TERMS)
REVERSED, NOT_CONFIRMED, TOO_FEW_WORDS, NOT_RUN, DECIDED_BY_CONTROL = CAVEAT_KINDS
# A control that retains this proportion of each genre's targets is never classified as TOO_FEW_WORDS.
MIN_RETAINED_PROPORTION = 0.75


@dataclass(frozen=True)
class TargetLoss:
    """How many of a genre's targets a control retains."""

    genre: str  # "" for all of a claim's targets
    retained_count: int
    total_count: int


@dataclass(frozen=True)
class Caveat:
    """A control that changes a claim's verdict or could not be run."""

    kind: str
    control: Any  # its row of the sensitivity table
    losses: list[TargetLoss]
    excludes_estimate: bool  # its interval excludes the claim's estimate, which fewer words would not cause
    has_margin: bool


def find_caveats(claim: Any, sensitivity: list[Any], study: StudyMetadata) -> list[Caveat]:
    """Return the caveats of ``claim``, in descending order of severity.

    Args:
        claim: A row of the claims table.
        sensitivity: The same model's rows of the sensitivity table.
        study: The run's manifest.
    """
    rows = [row for row in sensitivity if row.claim == claim.claim]
    if not rows or pd.isna(claim.p_value):
        return []
    configured, *controls = rows
    claim_caveats = [
        _build_caveat(claim, control, _compute_losses(control, configured, study))
        for control in controls
        if control.verdict != claim.verdict or pd.isna(control.p_value)
    ]
    return sorted(claim_caveats, key=lambda caveat: CAVEAT_KINDS.index(caveat.kind))


def _compute_losses(control: Any, configured: Any, study: StudyMetadata) -> list[TargetLoss]:
    """Return the losses of ``control``: per genre if the genre counts add up to the total, else overall."""
    losses = [
        TargetLoss(study_genre, getattr(control, f"{genre}_targets"), getattr(configured, f"{genre}_targets"))
        for genre, study_genre in map_slide_genres(study).items()
    ]
    if sum(loss.total_count for loss in losses) != configured.targets:
        losses = [TargetLoss("", control.targets, configured.targets)]
    return [loss for loss in losses if loss.retained_count < loss.total_count]


def _build_caveat(claim: Any, control: Any, losses: list[TargetLoss]) -> Caveat:
    excludes_estimate = not control.ci_low <= claim.estimate <= control.ci_high
    if pd.isna(control.p_value):
        kind = NOT_RUN
    elif claim.verdict == INCONCLUSIVE:
        kind = DECIDED_BY_CONTROL
    elif control.verdict != INCONCLUSIVE:
        kind = REVERSED
    elif not excludes_estimate and any(
        loss.retained_count < MIN_RETAINED_PROPORTION * loss.total_count for loss in losses
    ):
        kind = TOO_FEW_WORDS
    else:
        kind = NOT_CONFIRMED
    return Caveat(kind, control, losses, excludes_estimate, bool(CLAIMS[claim.claim].margin))
