"""Predictions for the words that participants read or filled in, and the scores of their answers."""

from collections.abc import Mapping

import pandas as pd

from clozeit.italian.orthography.words import split_word_forms
from clozeit.pipeline.annotation.frequency import Frequencies
from clozeit.pipeline.prediction.cached_engine import CachedEngine
from clozeit.pipeline.prediction.predictions import predict_study
from clozeit.pipeline.rows import add_model_column
from clozeit.pipeline.scoring.scorer import Scorer
from clozeit.schema.keys import SENTENCE_KEY, TARGET_KEY
from clozeit.schema.measures import PARTICIPANT_COMPARISON_MEASURES

ANALYSIS_COLUMNS = [*TARGET_KEY, "feats", "deprel", "agreement", "analysed_by"]
_MEASURES = [*PARTICIPANT_COMPARISON_MEASURES, "subword_surprisal_bits", "weighted_score"]


def select_presented_forms(
    forms: pd.DataFrame, responses: Mapping[str, pd.DataFrame], frequencies: Frequencies
) -> pd.DataFrame:
    """Return the word ``forms`` of each sentence that was read, and each cloze target.

    ``responses`` has the participants' rows for each kind of sheet. The columns of ``frequencies`` are added.
    """
    is_presented = pd.Series(False, forms.index)
    for kind, key_columns in (("words", SENTENCE_KEY), ("answers", TARGET_KEY)):
        if kind in responses:
            response_keys = pd.MultiIndex.from_frame(responses[kind][key_columns].drop_duplicates())
            is_presented |= pd.MultiIndex.from_frame(forms[key_columns]).isin(response_keys)
    forms = forms[is_presented].reset_index(drop=True)
    return forms.join(frequencies.lookup_forms(forms)[["zipf", "log_rank", "frequency_surprisal_bits"]])


def measure_forms(
    engine: CachedEngine, texts: pd.DataFrame, forms: pd.DataFrame, words: pd.DataFrame, top_k: int
) -> pd.DataFrame:
    """Return ``forms`` with the measures of the model of ``engine``.

    Targets take their measures from ``words``. Other forms are predicted here in their ``texts``, with
    ``top_k`` candidates, so that no sum is partial.
    """
    model = engine.checkpoint.name
    measure_frames = [words[words["model"] == model]]
    non_targets = forms[~forms["is_target"]]
    if len(non_targets):
        texts = texts.merge(non_targets[SENTENCE_KEY].drop_duplicates(), on=SENTENCE_KEY)
        measure_frames.append(predict_study(engine, texts, non_targets, non_targets, top_k=top_k).words)
    measures = pd.concat(measure_frames).reindex(
        columns=[*TARGET_KEY, *(name for name in _MEASURES if name not in forms)]
    )
    return add_model_column(forms.merge(measures.astype({"hit": bool}), on=TARGET_KEY, validate="1:1"), model)


def score_answers(
    scorer: Scorer, answers: pd.DataFrame, forms: pd.DataFrame, analyses: pd.DataFrame
) -> pd.DataFrame:
    """Return each distinct cloze answer with its count and, if it is one word, its score as a candidate.

    Args:
        scorer: The scorer of the study.
        answers: The participants' answers, with a count in each row.
        forms: The presented word forms.
        analyses: The ``ANALYSIS_COLUMNS`` of the targets.
    """
    counts = answers.groupby([*TARGET_KEY, "answer"], as_index=False)["count"].sum()
    masked_words = forms[[*TARGET_KEY, "genre", "word", "upos", "lemma", "is_target"]].merge(
        analyses, on=TARGET_KEY, how="left"
    )
    rows = masked_words.merge(counts, on=TARGET_KEY)
    answer_forms = rows["answer"].map(split_word_forms)
    is_single_word = answer_forms.map(len) == 1
    fillers = [form.word for (form,) in answer_forms[is_single_word]]
    return rows.join(scorer.score_fillers(rows[is_single_word], fillers)).fillna({"reason": "several words"})
