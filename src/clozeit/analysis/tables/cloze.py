"""Participants' answers to cloze gaps, measured in the same way as a model's candidates.

A gap is a word that a questionnaire blanks out, and its question is the text around the blank.
"""

import numpy as np
import pandas as pd

from clozeit.analysis.stats.agreement import estimate_clustered_mean
from clozeit.analysis.tables.cluster_labels import build_clusters, label_clusters
from clozeit.analysis.tables.human import ItemMapping, label_resampling_units
from clozeit.corpus.cloze import format_cloze_question
from clozeit.schema.keys import ORDER_LABELS, SENTENCE_KEY, TARGET_KEY
from clozeit.schema.measures import PARTICIPANT_COMPARISON_MEASURES, SCORE_COMPONENTS

_PARTICIPANT_SOURCE = "people"
CLOZE_MEASURES = ["cloze_probability", "cloze_entropy_bits", "cloze_score"]
_GAP_COLUMNS = ["sentence_id", "genre", "order", "target_id", "word"]


def build_cloze_questions(gaps: pd.DataFrame) -> pd.Series:
    """Return the question for each of ``gaps``, from its ``start``, ``end``, ``text`` and context."""
    rows = gaps[["before", "text", "start", "end", "after"]].fillna("").itertuples(index=False)
    return pd.Series([format_cloze_question(*row) for row in rows], gaps.index, dtype="str")


def pool_cloze_answers(answers: pd.DataFrame, forms: pd.DataFrame, texts: pd.DataFrame) -> pd.DataFrame:
    """Return each of ``answers``, for its gap and for every target that has the same question.

    ``forms`` has the word forms of the sentences in ``texts``.
    """
    is_answered = pd.MultiIndex.from_frame(forms[TARGET_KEY]).isin(
        pd.MultiIndex.from_frame(answers[TARGET_KEY])
    )
    gaps = forms.loc[is_answered | forms["is_target"], [*TARGET_KEY, "start", "end"]].merge(
        texts, on=SENTENCE_KEY
    )
    gaps = gaps[TARGET_KEY].assign(question=build_cloze_questions(gaps))
    answers = answers.merge(gaps, on=TARGET_KEY).drop(columns=TARGET_KEY)
    return gaps.merge(answers, on="question").drop(columns="question")


def build_answer_rows(answers: pd.DataFrame) -> pd.DataFrame:
    """Return the answers to each gap, most frequent first, with cloze probability and entropy.

    ``answers`` has the count and the scores of each answer, grouped by gap.
    """
    rows = answers.assign(gap=answers.groupby(TARGET_KEY, sort=False).ngroup())
    rows = rows.sort_values(["gap", "count", "answer"], ascending=[True, False, True], ignore_index=True)
    probabilities = rows["count"] / rows.groupby("gap")["count"].transform("sum")
    entropy = (-probabilities * np.log2(probabilities)).groupby(rows["gap"]).transform("sum")
    rows = rows.assign(
        cloze_probability=probabilities,
        cloze_entropy_bits=entropy.abs(),  # unanimous answers would otherwise give -0
        is_target=rows["answer"] == rows["word"].str.lower(),
    )
    value_columns = [
        "cloze_probability",
        "cloze_entropy_bits",
        "is_target",
        *SCORE_COMPONENTS,
        "linguistic_score",
        "reason",
    ]
    return rows[[*_GAP_COLUMNS, "answer", "count", *value_columns]]


def build_gap_rows(answers: pd.DataFrame, forms: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each gap and each model of ``forms``, with the cloze measures from ``answers``."""
    scored_counts = answers["count"].where(answers["linguistic_score"].notna(), 0)
    gaps = answers[_GAP_COLUMNS].assign(
        n_answers=answers["count"],
        cloze_probability=answers["cloze_probability"].where(answers["is_target"], 0.0),
        cloze_entropy_bits=answers["cloze_entropy_bits"],
        credit=scored_counts * answers["linguistic_score"],
        graded=scored_counts,
    )
    aggregations = dict.fromkeys(gaps.columns.drop(_GAP_COLUMNS), "sum") | {"cloze_entropy_bits": "first"}
    gaps = gaps.groupby(_GAP_COLUMNS, as_index=False, sort=False).agg(aggregations)
    gaps["cloze_score"] = gaps.pop("credit") / gaps.pop("graded")
    model_measures = [*PARTICIPANT_COMPARISON_MEASURES, "weighted_score"]
    rows = forms[["model", *TARGET_KEY, *model_measures]].merge(gaps, on=TARGET_KEY)
    return rows[["model", *gaps.columns, *model_measures]].merge(
        label_clusters(forms, TARGET_KEY), on=TARGET_KEY
    )


def build_cloze_table(gaps: pd.DataFrame, items: ItemMapping) -> pd.DataFrame:
    """Return the means of the participants and of each model on the same ``gaps``, by genre and order.

    ``items`` determines which sentences are resampled together.
    """
    model_rows = gaps.assign(source=gaps["model"], probability=np.exp2(-gaps["surprisal_bits"]))
    participant_rows = gaps.drop_duplicates(TARGET_KEY)
    participant_rows = participant_rows.assign(
        source=_PARTICIPANT_SOURCE,
        probability=participant_rows["cloze_probability"],
        entropy_bits=participant_rows["cloze_entropy_bits"],
        # A gap that is not a target has no score from the models, and the rows must cover the same gaps.
        weighted_score=participant_rows["cloze_score"].where(participant_rows["weighted_score"].notna()),
    )
    model_rows = model_rows.assign(
        weighted_score=model_rows["weighted_score"].where(model_rows["cloze_score"].notna())
    )
    rows = pd.concat([participant_rows, model_rows])
    rows = rows.assign(item=label_resampling_units(rows, items))
    records = []
    for genre, genre_rows in rows.groupby("genre", sort=False):
        for order in ORDER_LABELS:
            for source, source_rows in genre_rows[genre_rows["order"] == order].groupby("source", sort=False):
                row = {"genre": genre, "order": order, "source": source, "gaps": len(source_rows)}
                for name in ("probability", "entropy_bits", "weighted_score"):
                    mean = estimate_clustered_mean(source_rows[name], build_clusters(source_rows, "item"))
                    low, high = (
                        mean.compute_interval()
                        if name == "entropy_bits"
                        else mean.compute_wilson_interval(len(source_rows))
                    )
                    row |= {name: mean.value, f"{name}_ci_low": np.maximum(low, 0.0), f"{name}_ci_high": high}
                records.append(row)
    return pd.DataFrame(records)
