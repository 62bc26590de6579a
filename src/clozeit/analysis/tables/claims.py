"""The verdict on each claim, with its interval and its test.

A claim is a declared hypothesis about a contrast. Its verdict is supported, contradicted or inconclusive, and
its finding is that verdict with the statistics behind it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clozeit.analysis.stats.estimates import ALPHA, MIN_SENTENCES, apply_holm_correction
from clozeit.analysis.tables.contrasts import ContrastResult, compute_contrast_results
from clozeit.analysis.tables.order_rows import is_causal, select_order_rows
from clozeit.analysis.tables.pairs import deduplicate_pairs
from clozeit.schema.contrasts import CLAIM_GENRES, CLAIMS, Claim, Contrast
from clozeit.schema.keys import CLUSTER_COLUMNS, TARGET_KEY
from clozeit.schema.measures import compute_measure, select_frequency_column

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
_CONSTANT_NOTE = "The values do not vary enough for an interval or a test."
_CAUSAL_ORDER_NOTE = (
    "With a causal model, the figure is from the whole sentence's log-likelihood, for each word."
)


@dataclass(frozen=True)
class ClaimFinding:
    """A row of ``claims.csv``."""

    claim: str
    estimate: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p_value: float = math.nan
    verdict: str = INCONCLUSIVE
    p_uncorrected: float = math.nan
    sentences: int = 0
    unit: str = ""
    statement: str = ""
    note: str = ""
    cluster_unit: str = ""
    n_clusters: int = 0
    is_scoped: bool = False  # whether the verdict is about the study's texts, and not about their genre


def _select_contrast_columns(contrast: Contrast, words: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of ``words`` that ``contrast`` reads, with its measure as ``value``."""
    if contrast.is_order_cost:
        words = select_order_rows(words)
    rows = words[list(dict.fromkeys(["model", *TARGET_KEY, *CLUSTER_COLUMNS, "paired", *contrast.levels]))]
    if contrast.cell == "explained":
        rows = rows.assign(x=words[select_frequency_column(words)])
    return rows.assign(value=compute_measure(contrast.measure, words).astype(float))


def can_measure(contrast: Contrast, words: pd.DataFrame) -> bool:
    """Return True if ``words`` has the factors of ``contrast`` and the source columns of its measure."""
    try:
        _select_contrast_columns(contrast, words[:0])
    except KeyError:
        return False
    return True


def select_contrast_rows(contrast: Contrast, words: pd.DataFrame) -> pd.DataFrame:
    """Return the ``words`` that ``contrast`` counts.

    A comparison of orders within items takes the paired targets, and one between items takes all. Any other
    contrast counts each pair once.
    """
    if "order" in contrast.within:
        return words[words["paired"].astype(bool)]
    return words if "order" in contrast.between else deduplicate_pairs(words)


def resolve_claims(
    claims: Mapping[str, Claim],
    words: pd.DataFrame,
    compare: Sequence[str],
    genre_names: Mapping[str, str] | None = None,
) -> dict[str, Claim]:
    """Return the ``claims`` that can be measured on ``words``, with the study's genres in their contrasts.

    The genres in ``compare`` replace poetry and news. ``genre_names`` has their spelling in the statements.
    """
    genre_mapping = dict(zip(CLAIM_GENRES, compare, strict=True))
    compared_names = [(genre_names or {}).get(genre, genre) for genre in compare]
    resolved = {}
    for name, claim in claims.items():
        contrast = claim.contrast
        if genre_weights := contrast.between.get("genre"):
            renamed_weights = {
                genre_mapping.get(genre, genre): weight for genre, weight in genre_weights.items()
            }
            # A third genre that stands for poetry or news would be compared with itself.
            if len(renamed_weights) < len(genre_weights):
                continue
            contrast = replace(contrast, between={**contrast.between, "genre": renamed_weights})
        if can_measure(contrast, words):
            statement = claim.format_text(claim.statement, compared_names)
            resolved[name] = replace(claim, statement=statement, contrast=contrast)
    return resolved


def estimate_claims(
    words: pd.DataFrame, models: Sequence[str], claims: Mapping[str, Claim]
) -> dict[str, dict[str, ContrastResult]]:
    """Return the contrast of each of ``claims`` in ``words``, keyed by each of ``models``, then by claim."""
    keys = pd.DataFrame({"model": models}, dtype=str)
    results: dict[str, dict[str, ContrastResult]] = {model: {} for model in models}
    for name, claim in claims.items():
        rows = select_contrast_rows(claim.contrast, _select_contrast_columns(claim.contrast, words))
        for model, result in zip(models, compute_contrast_results(claim.contrast, rows, keys), strict=True):
            results[model][name] = result
    return results


def format_group_name(levels: tuple[str, ...], genre_names: Mapping[str, str] | None = None) -> str:
    """Return the name of the group with these ``levels``, spelling each genre as in ``genre_names``."""
    return " ".join((genre_names or {}).get(level, level) for level in levels) or "the study"


def _is_scoped(result: ContrastResult) -> bool:
    return bool(result.few_documents or result.single_lemma)


def _limit_scope(statement: str, result: ContrastResult) -> str:
    """Return ``statement``, restricted to the study's texts if a group has too few documents or lemmas."""
    if not _is_scoped(result):
        return statement
    lemma_scope = " and for these words" if result.single_lemma else ""
    return f"In these texts{lemma_scope}, {statement[:1].lower()}{statement[1:]}"


def _test_claim(
    name: str, claim: Claim, result: ContrastResult, genre_names: Mapping[str, str] | None
) -> ClaimFinding:
    """Return the finding before correction. Its verdict depends only on the point estimate."""
    contrast = claim.contrast
    finding = ClaimFinding(
        name, sentences=result.total_item_count, unit=contrast.unit, statement=claim.statement
    )
    group_sizes = {
        format_group_name(levels, genre_names): count for levels, count in result.item_counts.items()
    }
    if small_groups := [
        f"{group} has {count}" for group, count in group_sizes.items() if count < MIN_SENTENCES
    ]:
        item_kind = "pairs of sentences" if "order" in contrast.within else "sentences"
        group_kind = "a genre" if list(contrast.between) == ["genre"] else "in a group"
        return replace(
            finding,
            note=f"Too few to test: fewer than five {item_kind} {group_kind} ({', '.join(small_groups)}).",
        )
    value, margin = result.estimate.value, claim.margin
    if not result.estimate.variance > 0:
        return replace(finding, estimate=value, note=_CONSTANT_NOTE)
    low, high = np.clip(result.estimate.compute_interval(), *contrast.bounds).tolist()
    is_supported = abs(value) < margin if margin else value > 0
    return replace(
        finding,
        estimate=value,
        ci_low=low,
        ci_high=high,
        # The nearer margin as null value gives an equivalence test inside it, a minimum-effect test outside.
        p_uncorrected=result.estimate.compute_p_value(math.copysign(margin or 0.0, value)),
        verdict=SUPPORTED if is_supported else CONTRADICTED,
        statement=_limit_scope(claim.statement, result),
        note=f"The test is against ±{margin:g} {contrast.unit}, not against 0." if margin else "",
        cluster_unit=result.estimate.cluster_unit,
        n_clusters=result.estimate.cluster_count,
        is_scoped=_is_scoped(result),
    )


def evaluate_claims(
    results: Mapping[str, ContrastResult],
    claims: Mapping[str, Claim],
    genre_names: Mapping[str, str] | None = None,
) -> list[ClaimFinding]:
    """Return one model's findings on ``claims``, from the contrast ``results`` keyed by claim.

    A claim is omitted if one of its groups has no data. Claims about the corpus are corrected separately from
    the others, so that no model changes their verdict. ``genre_names`` has the spelling of genres in notes.
    """
    findings = [
        _test_claim(name, claims[name], result, genre_names)
        for name, result in results.items()
        if all(result.item_counts.values())
    ]
    corrected: dict[str, ClaimFinding] = {}
    for depends_on_model in (True, False):
        family = [
            finding
            for finding in findings
            if claims[finding.claim].contrast.depends_on_model == depends_on_model
        ]
        corrected |= {finding.claim: finding for finding in _correct_family(family)}
    return [corrected[finding.claim] for finding in findings]


def _correct_family(family: Sequence[ClaimFinding]) -> Iterator[ClaimFinding]:
    """Yield each finding of ``family`` with Holm's corrected p-value and the verdict that follows."""
    p_values = apply_holm_correction([finding.p_uncorrected for finding in family])
    for finding, p_value in zip(family, p_values.tolist(), strict=True):
        verdict = finding.verdict if p_value < ALPHA else INCONCLUSIVE
        note = finding.note
        if finding.p_uncorrected < ALPHA <= p_value:
            note += (
                f" Taken alone, as its interval takes it, this claim would be {finding.verdict};"
                f" not so after correcting for {np.count_nonzero(~np.isnan(p_values))} tests."
            )
        yield replace(finding, p_value=p_value, verdict=verdict, note=note.strip())


def build_claims_table(
    words: pd.DataFrame,
    compare: tuple[str, str],
    declared_claims: Mapping[str, Claim] = CLAIMS,
    genre_names: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Return ``claims.csv``: the verdict of each model of ``words`` on the ``declared_claims``.

    Each model's claims are corrected among themselves. The genres in ``compare`` replace poetry and news, and
    ``genre_names`` has their spelling.
    """
    study_claims = resolve_claims(declared_claims, words, compare, genre_names)
    causal_models = set(words.loc[is_causal(words), "model"])
    rows = []
    for model, results in estimate_claims(words, list(words["model"].unique()), study_claims).items():
        for finding in evaluate_claims(results, study_claims, genre_names):
            row = {"model": model, **vars(finding)}
            if model in causal_models and study_claims[finding.claim].contrast.is_order_cost:
                row["note"] = f"{_CAUSAL_ORDER_NOTE} {finding.note}".strip()
            rows.append(row)
    dtypes = {"model": str, **ClaimFinding.__annotations__}
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)
