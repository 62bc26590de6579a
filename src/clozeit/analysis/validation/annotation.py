"""Evaluation of the morphological annotation on two treebanks, with unmodified spaCy as the baseline.

Both annotators get only the raw text. An analysis is correct if it agrees with the treebank's.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clozeit.analysis.stats.clusters import Clusters
from clozeit.analysis.stats.estimates import Estimate
from clozeit.analysis.stats.jackknife import estimate_mean
from clozeit.analysis.validation.checks import ValidationCheck, build_check_table
from clozeit.config.sources import CorpusEntry
from clozeit.core import public_data
from clozeit.corpus.readers.formats import read_non_sheet_corpus
from clozeit.corpus.selection import select_sentences
from clozeit.italian.morphology.features import (
    CONTENT_UPOS,
    count_feature_conflicts,
    normalize_treebank_features,
)
from clozeit.italian.orthography.words import split_word_forms
from clozeit.italian.resources.spacy_model import load_spacy
from clozeit.pipeline.annotation.targets import annotate_corpus
from clozeit.schema.records import Analysis, Corpus, Sentence

# The metrics, as the values of the ``check`` column.
LEMMA_ACCURACY = "content lemmas"
CONTENT_WORD_ACCURACY = "choosing content words"
UPOS_ACCURACY = "part of speech of content words"
FEATURE_ACCURACY = "inflection of content words"
ERROR_RECALL = "wrong analyses listed as doubtful"
FLAG_RATE = "word forms listed as doubtful"

_ACCURACY_METRICS = (LEMMA_ACCURACY, CONTENT_WORD_ACCURACY, UPOS_ACCURACY, FEATURE_ACCURACY)
_THRESHOLDS = {  # a maximum for FLAG_RATE, and a minimum for the others
    "Dante": {LEMMA_ACCURACY: 0.88, CONTENT_WORD_ACCURACY: 0.93, ERROR_RECALL: 0.70, FLAG_RATE: 0.25},
    "VIT news": {LEMMA_ACCURACY: 0.97, CONTENT_WORD_ACCURACY: 0.97, ERROR_RECALL: 0.70, FLAG_RATE: 0.10},
}
# The label, the name in public_data, and the ids of the sentences to evaluate.
_TREEBANKS = (("Dante", "dante", None), ("VIT news", "vit", ["VIT-9201..VIT-10127"]))

# Both are indexed by sentence, then by word form.
SentenceAnalyses = Sequence[Sequence[Analysis]]
SentenceFlags = Sequence[Sequence[bool]]


def evaluate_annotation(seed: int) -> pd.DataFrame:
    """Return a row for each metric and treebank split. ``seed`` is passed to ``select_sentences``."""
    rows = []
    for dataset, file_name, ids in _TREEBANKS:
        path = public_data.fetch_dataset(file_name)
        corpus_entry = CorpusEntry.model_validate({"path": str(path), "genre": file_name, "ids": ids})
        sentences, _ = select_sentences(
            read_non_sheet_corpus(path, dataset, "conllu", corpus_entry)[0], dataset, corpus_entry, seed
        )
        gold = [sentence.versions[0].gold or () for sentence in sentences]
        predicted, flags = _annotate_with_pipeline(sentences)
        baseline = _annotate_with_spacy(sentences)
        splits = {dataset: slice(None)}
        if file_name == "dante":  # the rules were developed on the odd sentences
            splits |= {"Dante, odd sentences": slice(0, None, 2), "Dante, even sentences": slice(1, None, 2)}
        for label, subset in splits.items():
            rows += evaluate_analyses(label, gold[subset], predicted[subset], baseline[subset])
            rows += evaluate_flags(label, gold[subset], predicted[subset], flags[subset])
    metric_order = [*_ACCURACY_METRICS, ERROR_RECALL, FLAG_RATE]
    return build_check_table(sorted(rows, key=lambda row: metric_order.index(row.check)))


def evaluate_analyses(
    dataset: str, gold: SentenceAnalyses, predicted: SentenceAnalyses, baseline: SentenceAnalyses
) -> list[ValidationCheck]:
    """Return the accuracies of ``predicted`` and of ``baseline`` against ``gold``, labeled ``dataset``.

    An accuracy is a proportion of word forms, and its 95% confidence interval is clustered by sentence.
    """
    rows = []
    for metric in _ACCURACY_METRICS:
        baseline_accuracy = _estimate_rate(_score_analyses(metric, gold, baseline)).value
        rows.append(
            _build_check(metric, dataset, _score_analyses(metric, gold, predicted), baseline_accuracy)
        )
    return rows


def evaluate_flags(
    dataset: str, gold: SentenceAnalyses, predicted: SentenceAnalyses, flags: SentenceFlags
) -> list[ValidationCheck]:
    """Return the ``ERROR_RECALL`` and the ``FLAG_RATE`` of ``flags``, labeled ``dataset``.

    ``flags`` is the ``doubtful`` column, and an error is an analysis in ``predicted`` that contradicts
    ``gold``. Random flags would have a recall equal to the flag rate, which is therefore its baseline.
    """
    error_flags = [
        [flag for expected, actual, flag in zip(*sentence, strict=True) if _is_error(expected, actual)]
        for sentence in zip(gold, predicted, flags, strict=True)
    ]
    flag_rate = _build_check(FLAG_RATE, dataset, flags, np.nan)
    return [_build_check(ERROR_RECALL, dataset, error_flags, flag_rate.estimate), flag_rate]


def _estimate_rate(flags: SentenceFlags) -> Estimate:
    sentence_indices = np.repeat(np.arange(len(flags)), list(map(len, flags)))
    flat_flags = [flag for sentence in flags for flag in sentence]
    return estimate_mean(flat_flags, Clusters.from_labels(sentence_indices))


def _build_check(metric: str, dataset: str, flags: SentenceFlags, baseline: float) -> ValidationCheck:
    rate = _estimate_rate(flags)
    word_count = sum(map(len, flags))
    row = ValidationCheck(
        metric, dataset, word_count, rate.value, *rate.compute_wilson_interval(word_count), baseline
    )
    if threshold := _THRESHOLDS.get(dataset, {}).get(metric):
        is_met = rate.value <= threshold if metric == FLAG_RATE else rate.value >= threshold
        return row._replace(target=threshold, met=is_met)
    return row


def _score_analyses(metric: str, gold: SentenceAnalyses, predicted: SentenceAnalyses) -> SentenceFlags:
    """Return, for each word form that ``metric`` covers, whether its analysis is correct."""
    return [
        [
            _is_correct(metric, expected, actual)
            for expected, actual in zip(*sentence, strict=True)
            if metric == CONTENT_WORD_ACCURACY or expected.upos in CONTENT_UPOS
        ]
        for sentence in zip(gold, predicted, strict=True)
    ]


def _is_error(gold: Analysis, predicted: Analysis) -> bool:
    """Return True if either analysis is of a content word, and their parts of speech or lemmas differ."""
    if gold.upos not in CONTENT_UPOS and predicted.upos not in CONTENT_UPOS:
        return False
    return not (_is_correct(UPOS_ACCURACY, gold, predicted) and _is_correct(LEMMA_ACCURACY, gold, predicted))


def _is_correct(metric: str, gold: Analysis, predicted: Analysis) -> bool:
    if metric == CONTENT_WORD_ACCURACY:
        return (gold.upos in CONTENT_UPOS) == (predicted.upos in CONTENT_UPOS)
    if metric == LEMMA_ACCURACY:
        return gold.lemma.lower() == predicted.lemma.lower()
    if metric == UPOS_ACCURACY:
        return gold.upos == predicted.upos
    return gold.upos == predicted.upos and not count_feature_conflicts(
        normalize_treebank_features(gold.feats), predicted.feats
    )


def _annotate_with_pipeline(sentences: Sequence[Sentence]) -> tuple[SentenceAnalyses, SentenceFlags]:
    """Return the analyses and the ``doubtful`` flags that a study computes from the raw text."""
    raw_sentences = []
    for sentence in sentences:
        version = replace(sentence.versions[0], gold=None)
        raw_sentences.append(replace(sentence, versions=(version,), targets=None))
    analyses: dict[str, list[Analysis]] = {sentence.id: [] for sentence in sentences}
    flags: dict[str, list[bool]] = {sentence.id: [] for sentence in sentences}
    # Only targets have their features in the output, so every word is made a target.
    targets = annotate_corpus(Corpus(tuple(raw_sentences)), every_word=True).targets
    rows = targets[["sentence_id", "doubtful", "upos", "lemma", "feats"]].itertuples(index=False)
    for sentence_id, flag, *fields in rows:
        analyses[sentence_id].append(Analysis(*fields))
        flags[sentence_id].append(flag)
    return list(analyses.values()), list(flags.values())


def _annotate_with_spacy(sentences: Sequence[Sentence]) -> SentenceAnalyses:
    """Return, for each word form, the analysis of the spaCy token in which it starts."""
    analyses = []
    texts = [sentence.versions[0].text for sentence in sentences]
    for doc in load_spacy(exclude=("parser", "ner")).pipe(texts):
        tokens_by_offset = {
            offset: token for token in doc for offset in range(token.idx, token.idx + len(token))
        }
        tokens = [tokens_by_offset[form.start] for form in split_word_forms(doc.text)]
        # Of a multiword lemma, such as "dire glielo", only the first word is compared.
        analyses.append(
            [Analysis(token.pos_, token.lemma_.split(" ")[0], str(token.morph)) for token in tokens]
        )
    return analyses
