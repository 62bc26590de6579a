"""Sensitivity analysis: how the claims change with the choices that the slides leave open.

A control is a reanalysis with one setting changed. The slides are Delmonte and Busetto's presentation of the
original study.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from clozeit.analysis.tables.claims import (
    ClaimFinding,
    can_measure,
    estimate_claims,
    evaluate_claims,
    format_group_name,
    resolve_claims,
    select_contrast_rows,
)
from clozeit.analysis.tables.contrasts import ContrastResult
from clozeit.analysis.tables.order_rows import is_causal, select_order_rows
from clozeit.analysis.tables.pairs import deduplicate_pairs
from clozeit.config.schema import Settings
from clozeit.schema.contrasts import Claim, Contrast
from clozeit.schema.keys import PAIRED_TARGET_KEY
from clozeit.schema.measures import BITS_UNIT

ALTERNATIVE_HIGH_RANKS = (2_000, 5_000, 10_000, 20_000, 50_000)
MARGINS_BITS = (0.25, 1.0)

_COLUMN_DTYPES: dict[str, type] = {"model": str, "claim": str, "setting": str, "value": str}
_COLUMN_DTYPES |= dict.fromkeys(["estimate", "ci_low", "ci_high", "p_value"], float)
_COLUMN_DTYPES |= {"verdict": str, "same_verdict": bool, "p_uncorrected": float, "sentences": int}
_COLUMN_DTYPES |= {"unit": str, "note": str, "poetry_targets": int, "news_targets": int, "targets": int}


@dataclass(frozen=True)
class SensitivityControl:
    """The study with one setting changed."""

    setting: str
    value: str
    words: pd.DataFrame
    reported_claims: Mapping[str, Claim]  # the claims that are reported under it
    affected_claims: Mapping[str, Claim]  # those whose estimates can change; Holm's correction needs them


def _iter_controls(
    words: pd.DataFrame, claims: Mapping[str, Claim], scores_by_weights: pd.DataFrame, high_rank: int
) -> Iterator[SensitivityControl]:
    def find_dependent_claims(*columns: str) -> dict[str, Claim]:
        reduced_words = words.drop(columns=list(columns))
        return {
            name: claim for name, claim in claims.items() if not can_measure(claim.contrast, reduced_words)
        }

    yield SensitivityControl("as configured", "", words, claims, {})
    equivalence_claims = {
        name: claim for name, claim in claims.items() if claim.margin and claim.contrast.unit == BITS_UNIT
    }
    for margin in MARGINS_BITS:
        adjusted_claims = {name: replace(claim, margin=margin) for name, claim in equivalence_claims.items()}
        yield SensitivityControl("margin_bits", f"{margin:g}", words, adjusted_claims, {})

    key_columns = [*PAIRED_TARGET_KEY, "order"]
    score_columns = scores_by_weights.columns.drop([*key_columns, "weights"])
    score_claims = find_dependent_claims(*score_columns)
    for label, scores in scores_by_weights.groupby("weights"):
        rescored = words.drop(columns=score_columns).merge(scores, on=key_columns)
        yield SensitivityControl("weights", str(label), rescored, score_claims, score_claims)

    band_claims = find_dependent_claims("band")
    for rank in ALTERNATIVE_HIGH_RANKS:
        if rank != high_rank:
            is_high = (words["frequency_rank"] <= rank).fillna(False).astype(bool)
            bands = words["band"].replace("HIGH", "LOW").mask(is_high, "HIGH")
            yield SensitivityControl(
                "high_rank", str(rank), words.assign(band=bands), band_claims, band_claims
            )

    # With a rank-only frequency list, a lemma has a band but no unigram surprisal.
    lemma_bits = ((9 - words["lemma_zipf"]) * math.log2(10)).fillna(words["frequency_surprisal_bits"])
    lemma_words = words.assign(band=words["lemma_band"], frequency_surprisal_bits=lemma_bits)
    frequency_claims = (
        find_dependent_claims("band", "frequency_surprisal_bits") if lemma_bits.notna().any() else band_claims
    )
    yield SensitivityControl("frequency", "by lemma", lemma_words, frequency_claims, frequency_claims)

    # A target is dropped from both orders or from neither, so that no pair looks like an unpaired sentence.
    pair_maxima = words.groupby(PAIRED_TARGET_KEY)[["n_pieces", "repeated", "pieces_differ"]].transform("max")
    token_count_claims = find_dependent_claims("n_pieces")
    model_claims = {name: claim for name, claim in claims.items() if claim.contrast.depends_on_model}
    reported_claims = {name: claim for name, claim in model_claims.items() if name not in token_count_claims}
    yield SensitivityControl(
        "targets", "one piece", words[pair_maxima["n_pieces"] == 1], reported_claims, model_claims
    )
    is_comparable = ~(pair_maxima["repeated"].astype(bool) | pair_maxima["pieces_differ"].astype(bool))
    order_claims = {name: claim for name, claim in claims.items() if "order" in claim.contrast.within}
    yield SensitivityControl(
        "targets", "not repeated, same pieces", words[is_comparable], order_claims, claims
    )


def _build_skipped_finding(
    configured_finding: ClaimFinding, result: ContrastResult, genre_names: Mapping[str, str] | None
) -> ClaimFinding:
    empty_groups = " and ".join(
        format_group_name(levels, genre_names)
        for levels, item_count in result.item_counts.items()
        if not item_count
    )
    note = f"This control could not be run: it leaves no target in {empty_groups}."
    return ClaimFinding(configured_finding.claim, unit=configured_finding.unit, note=note)


def _count_targets(
    contrast: Contrast, words: pd.DataFrame, model: str, compare: tuple[str, str]
) -> dict[str, int]:
    """Return the target counts of ``model`` in ``contrast``. A target paired with itself counts once."""
    columns = list({"sentence_id", "order", "genre", "paired", *contrast.levels})
    if contrast.is_order_cost:
        words = select_order_rows(words)
    rows = select_contrast_rows(contrast, words[columns][words["model"] == model])
    for factor, weights in contrast.levels.items():
        rows = rows[rows[factor].astype(str).isin(list(map(str, weights)))]
    genres = (deduplicate_pairs(rows) if "order" in contrast.within else rows)["genre"]
    poetry_count, news_count = ((genres == genre).sum() for genre in compare)
    return {"poetry_targets": poetry_count, "news_targets": news_count, "targets": len(genres)}


def build_sensitivity_table(
    words: pd.DataFrame,
    scores_by_weights: pd.DataFrame,
    declared_claims: Mapping[str, Claim],
    settings: Settings,
    genre_names: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Return ``sensitivity.csv``: each claim as configured, then under each alternative setting.

    All claims are evaluated again under each control, because Holm's correction depends on all of them.

    Args:
        words: Each model's main targets.
        scores_by_weights: Their scores under each alternative set of weights.
        declared_claims: The claims, by name.
        settings: The study's settings.
        genre_names: The spelling of the genres in notes.
    """
    compare = settings.compare
    causal_models = set(words.loc[is_causal(words), "model"])
    claims = resolve_claims(declared_claims, words, compare)
    models = list(words["model"].unique())
    configured_results = estimate_claims(words, models, claims)
    configured_findings = {model: evaluate_claims(configured_results[model], claims) for model in models}
    rows: list[dict[str, Any]] = []
    for control in _iter_controls(words, claims, scores_by_weights, settings.frequency.high_rank):
        control_results = estimate_claims(control.words, models, control.affected_claims)
        for model in models:
            results = configured_results[model] | control_results[model]
            findings = {
                finding.claim: finding
                for finding in evaluate_claims(results, {**claims, **control.reported_claims}, genre_names)
            }
            for configured_finding in configured_findings[model]:
                claim = control.reported_claims.get(configured_finding.claim)
                # A sentence's likelihood does not depend on which of its words are targets.
                chooses_causal_targets = control.setting == "targets" and model in causal_models
                if claim and not (chooses_causal_targets and claim.contrast.is_order_cost):
                    control_finding = findings.get(configured_finding.claim) or _build_skipped_finding(
                        configured_finding, results[configured_finding.claim], genre_names
                    )
                    row = {
                        "model": model,
                        "setting": control.setting,
                        "value": control.value,
                        **vars(control_finding),
                    }
                    row["same_verdict"] = control_finding.verdict == configured_finding.verdict
                    rows.append(row | _count_targets(claim.contrast, control.words, model, compare))
    rows.sort(key=lambda row: (models.index(row["model"]), list(claims).index(row["claim"])))
    return pd.DataFrame(rows, columns=list(_COLUMN_DTYPES)).astype(_COLUMN_DTYPES)
