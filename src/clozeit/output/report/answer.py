"""A model's answer for a study: at most three sentences, which state only what a test supports."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from clozeit.analysis.stats.clusters import DOCUMENT, MIN_CLUSTERS
from clozeit.analysis.stats.estimates import ALPHA, MIN_SENTENCES
from clozeit.analysis.tables.claims import INCONCLUSIVE
from clozeit.analysis.tables.pairs import deduplicate_pairs, select_main_targets
from clozeit.output.report.accuracy import build_accuracy_results
from clozeit.output.report.conditions import build_design_results
from clozeit.output.report.findings import EvaluatedClaim, ModelFindings, select_genre_rows
from clozeit.output.report.participants import build_participant_comparisons
from clozeit.output.report.selection import Tables, get_records, select_model_rows
from clozeit.output.report.signature import StudyMetadata
from clozeit.output.report.templating import render_paragraphs, render_passage
from clozeit.schema.keys import DOCUMENT_CLUSTER
from clozeit.schema.measures import MAIN_MEASURES, SENTENCE_SURPRISAL

HARDEST_WORD_COUNT = 3  # listed for poems, and for a study that is too small to test
MIN_HIT_RATE = 0.05  # below this, the answer does not call the words predictable


@dataclass(frozen=True)
class Predictors:
    """What predicts a word in all described genres. A difference between genres needs its own test."""

    genres: list[str]
    has_few_documents: bool
    has_few_hits: bool
    frequency_matters: bool
    context: str  # the effect of context on surprisal: helps, hinders, absent or unclear
    gains: list[Any]  # the rows of frequency_baseline, for the genres whose words have a context


@dataclass(frozen=True)
class OrderEffect:
    """The effect of word order on surprisal in one genre."""

    row: Any  # a row of order_effects
    claim: EvaluatedClaim | None  # the claim that tests the same difference against 0

    @property
    def is_significant(self) -> bool:
        """True if the effect differs from 0. A claim's corrected test takes precedence."""
        return self.claim.row.verdict != INCONCLUSIVE if self.claim else self.row.p_value < ALPHA


def format_answer(tables: Tables, study: StudyMetadata, findings: ModelFindings) -> list[str]:
    """Return the sentences of the answer of ``study`` for the model of ``findings``, from ``tables``."""
    model = findings.model
    correlations = [
        row
        for row in get_records(tables, "human", model)
        if row.measure == MAIN_MEASURES[row.level] and pd.notna(row.spearman)
    ]
    correlation_text = render_passage("participants.summarize_correlations", correlations, study)
    if study.get("design"):
        sentences = _format_design_answer(tables, study, model, correlation_text)
    else:
        sentences = _format_corpus_answer(tables, study, findings, correlation_text)
    return [sentence for sentence in sentences if sentence]


def is_poem_study(tables: Tables, study: StudyMetadata, findings: ModelFindings) -> bool:
    """Return True if ``tables`` has poems, ``study`` has no design, and ``findings`` tests no claim."""
    return "verse_lines" in tables and not study.get("design") and not findings.estimated_claims


def _format_design_answer(
    tables: Tables, study: StudyMetadata, model: str, correlation_text: str
) -> list[str]:
    comparisons = [
        comparison for comparison in build_participant_comparisons(tables, study) if comparison.model == model
    ]
    participant_text = render_passage("participants.summarize_agreement", comparisons) or correlation_text
    if accuracy_results := build_accuracy_results(tables, study, model):
        return [*render_paragraphs("accuracy.summarize_result", accuracy_results[0]), participant_text]
    results = [result for result in build_design_results(tables, study) if result.model == model]
    # The result is chosen by the design and not by its outcome: the first that participants also measured.
    results.sort(key=lambda result: not any(comparison.is_about(result) for comparison in comparisons))
    return [*render_paragraphs("design.summarize_effects", results, study), participant_text]


def _format_corpus_answer(
    tables: Tables, study: StudyMetadata, findings: ModelFindings, correlation_text: str
) -> list[str]:
    words = deduplicate_pairs(select_main_targets(select_model_rows(tables, "words", findings.model)))
    predictors = _find_predictors(tables, study, findings.model, words)
    claims = {claim.row.claim: claim for claim in findings.estimated_claims}
    predictor_text = render_passage("answer.describe_predictors", predictors, claims.get("genre_gap"), study)
    is_poem = is_poem_study(tables, study, findings)
    if is_poem and not predictors.genres:
        predictor_text = ""  # a poem's reader need not be told that it is too short for a test
    if is_poem or not (predictors.genres or claims):
        return [*_describe_hardest_words(words), correlation_text or predictor_text]

    last_sentence = correlation_text or render_passage(
        "answer.describe_order_effects", _find_order_effects(tables, study, findings.model, claims), study
    )
    genres_with_context = {row.genre for row in predictors.gains}
    gaps = [
        row
        for row in get_records(tables, "account_gap", findings.model)
        if {row.genre, row.minus} <= genres_with_context
    ]
    if gaps and "genre_gap" in claims and claims["genre_gap"].row.verdict != INCONCLUSIVE:
        return [*render_paragraphs("answer.describe_genre_gap", gaps[0], claims, study), last_sentence]
    context_claim = claims.get("context_supplies") if gaps else None
    gain_text = render_passage("answer.describe_gains", predictors.gains, context_claim, study)
    return [predictor_text, gain_text, last_sentence]


def _find_predictors(tables: Tables, study: StudyMetadata, model: str, words: pd.DataFrame) -> Predictors:
    fits = get_records(tables, "frequency_explains", model)
    fits = select_genre_rows(
        [row for row in fits if pd.notna(row.slope_ci_low) and row.sentences >= MIN_SENTENCES], study
    )
    genres = [row.genre for row in fits]
    baselines = {row.genre: row for row in get_records(tables, "frequency_baseline", model)}
    gains = [baselines[genre] for genre in genres if not _is_word_list(tables["sentences"], genre)]
    words = words[words["genre"].isin(genres)]
    document_counts = words.groupby("genre")[DOCUMENT_CLUSTER].nunique()
    return Predictors(
        genres,
        has_few_documents=bool((document_counts < MIN_CLUSTERS[DOCUMENT]).any()),
        has_few_hits=bool(words["hit"].sum() < MIN_HIT_RATE * len(words)),
        frequency_matters=all(row.slope_ci_low > 0 for row in fits),
        context=_classify_context(gains, len(genres)),
        gains=gains,
    )


def _classify_context(gains: list[Any], genre_count: int) -> str:
    """Return the effect of context common to ``genre_count`` genres. ``gains`` covers those with context."""
    if not gains:
        return "absent"
    if len(gains) == genre_count and all(row.gain_bits_ci_low > 0 for row in gains):
        return "helps"
    return "hinders" if all(row.gain_bits_ci_high < 0 for row in gains) else "unclear"


def _find_order_effects(
    tables: Tables, study: StudyMetadata, model: str, claims: dict[str, EvaluatedClaim]
) -> list[OrderEffect]:
    rows = [
        row
        for row in get_records(tables, "order_effects", model)
        if row.subset == "all"
        and row.measure in ("surprisal_bits", SENTENCE_SURPRISAL)
        and pd.notna(row.p_value)
    ]
    claims_by_genre = {study["settings"]["compare"][0]: claims.get("order_poetry")}
    return [OrderEffect(row, claims_by_genre.get(row.genre)) for row in select_genre_rows(rows, study)]


def _describe_hardest_words(words: pd.DataFrame) -> list[str]:
    ranked_words = words.sort_values("surprisal_bits", ascending=False, kind="stable").drop_duplicates("word")
    causes = words.loc[words["cause"] != "none", "cause"].dropna()
    cause_counts = causes[causes != "mixed"].value_counts()
    return render_paragraphs(
        "answer.describe_hardest_words",
        ranked_words.head(HARDEST_WORD_COUNT).to_dict("records"),
        causes=list(cause_counts.index[cause_counts == cause_counts.max()]),
        cause_count=cause_counts.max(),
        hard_word_count=len(causes),
    )


def _is_word_list(sentences: pd.DataFrame, genre: str) -> bool:
    """Return True if every sentence of ``genre`` is a single word with no context."""
    genre_sentences = sentences[sentences["genre"] == genre]
    has_no_context = genre_sentences[["before", "after"]].fillna("").eq("").all(axis=None)
    return bool((genre_sentences["word_forms"] <= 1).all() and has_no_context)
