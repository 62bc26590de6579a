"""The result tables that compare the models' measures with participants' times, ratings and answers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from clozeit.analysis.tables import cloze, human
from clozeit.analysis.tables.experiment import build_design_table
from clozeit.analysis.tables.human_effects import (
    build_human_conditions_table,
    build_human_contrasts_table,
    build_trials,
    label_item_clusters,
)
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.pipeline.rows import add_model_column
from clozeit.schema.contrasts import Experiment
from clozeit.schema.keys import CLUSTER_COLUMNS, SENTENCE_KEY, TARGET_KEY
from clozeit.schema.scales import infer_direction


class ParticipantResults(NamedTuple):
    """The analysis of one kind of participants' sheet."""

    tables: dict[str, pd.DataFrame]  # parts of result tables, by name
    trials: pd.DataFrame  # a value for each participant, sentence, region and measure


def compare_reading_times(
    responses: pd.DataFrame,
    means: pd.DataFrame,
    texts: pd.DataFrame,
    forms: pd.DataFrame,
    design: Experiment | None,
) -> ParticipantResults:
    """Compare each model's measures with reading times.

    Args:
        responses: Each participant's times.
        means: Their means over participants.
        texts: Each sentence in each order.
        forms: Each model's measures of the word forms.
        design: The study's design, which sets the items and regions, or None.
    """
    texts = texts.merge(means[SENTENCE_KEY].drop_duplicates(), on=SENTENCE_KEY)
    rows = pd.concat(
        add_model_column(human.build_token_rows(texts, model_forms, responses), str(model))
        for model, model_forms in forms.groupby("model", sort=False)
    )
    rows = rows.merge(means.astype({"participants": "Int64"}), on=human.TOKEN_KEY, how="left")
    measures = list(means.columns.drop([*human.TOKEN_KEY, "participants"]))
    tables = {
        "human": human.build_agreement_table(rows, "token", measures, _map_items(design)),
        "human_words": rows.dropna(subset="participants").drop(columns=["passage", *CLUSTER_COLUMNS]),
    }
    regions = _select_regions(
        human.merge_phrase_tokens(forms, responses).merge(texts[SENTENCE_KEY]), human.TOKEN_KEY, design
    )
    values = build_trials(_select_trial_rows(responses, means), regions, measures, total=True)
    return ParticipantResults(tables, values.assign(human_level="token"))


def compare_ratings(
    responses: pd.DataFrame,
    means: pd.DataFrame,
    sentences: pd.DataFrame,
    words: pd.DataFrame,
    design: Experiment | None,
    higher: Mapping[str, str] | None,
) -> ParticipantResults:
    """Compare each model's measures with sentence ratings.

    Args:
        responses: Each participant's ratings.
        means: Their means over participants.
        sentences: Each model's measures of the sentences.
        words: Each model's scored targets.
        design: The study's design, which sets the items, or None.
        higher: The config's ``higher``, which says what a higher value of each measure means.
    """
    rows = human.build_sentence_rows(sentences, words).merge(means, on=SENTENCE_KEY)
    measures = list(means.columns.drop([*SENTENCE_KEY, "participants"]))
    directions = {name: infer_direction("sentence", name, higher) for name in measures}
    items = _map_items(design)
    tables = {
        "human": human.build_agreement_table(rows, "sentence", measures, items),
        "human_pairs": human.build_pair_agreement_table(rows, directions, items),
        "human_sentences": rows.drop(columns=CLUSTER_COLUMNS),
    }
    regions = means[SENTENCE_KEY].assign(region=None)
    values = build_trials(_select_trial_rows(responses, means), regions, measures, total=False)
    return ParticipantResults(tables, values.assign(human_level="sentence"))


def compare_cloze_answers(
    responses: pd.DataFrame, scored_answers: pd.DataFrame, forms: pd.DataFrame, design: Experiment | None
) -> ParticipantResults:
    """Compare each model's measures with cloze answers.

    Args:
        responses: Each participant's answers.
        scored_answers: The count and the scores of each distinct answer to each gap.
        forms: Each model's measures of the word forms.
        design: The study's design, which sets the items and regions, or None.
    """
    answers = cloze.build_answer_rows(scored_answers)
    gaps = cloze.build_gap_rows(answers, forms)
    items = _map_items(design)
    tables = {
        "human": human.build_agreement_table(gaps, "gap", cloze.CLOZE_MEASURES, items),
        "answers": answers,
        "human_gaps": gaps.drop(columns=CLUSTER_COLUMNS),
        "cloze": cloze.build_cloze_table(gaps, items),
        "warnings": _build_non_target_warnings(scored_answers),
    }
    regions = _select_regions(forms.merge(responses[TARGET_KEY].drop_duplicates()), TARGET_KEY, design)
    values = _build_gap_trials(responses, answers, gaps.drop_duplicates(TARGET_KEY), regions)
    return ParticipantResults(tables, values.assign(human_level="gap"))


def build_effect_tables(
    comparisons: Sequence[ParticipantResults],
    design: Experiment | None,
    texts: pd.DataFrame,
    words: pd.DataFrame,
) -> dict[str, pd.DataFrame]:
    """Return the trials of ``comparisons`` and, with a ``design``, its effects, keyed by file stem.

    Without a design, each sentence or pair in ``texts`` is an item. ``words`` supplies the cluster labels.
    """
    items = (
        build_design_table(design)
        if design
        else texts[[*SENTENCE_KEY, "genre"]].assign(item=texts["sentence_id"])
    )
    rows = pd.concat(comparison.trials for comparison in comparisons).merge(items, on=SENTENCE_KEY)
    rows = rows[["participant", *items.columns, "region", "human_level", "human_measure", "human_value"]]
    rows = rows.merge(label_item_clusters(words, items), on=["region", "item"], how="left")
    tables = {"human_trials": rows[rows["participant"] != ""]}
    if design and len(rows):
        tables["human_conditions"] = build_human_conditions_table(rows, design.factors)
        tables["human_contrasts"] = build_human_contrasts_table(rows, design.factors)
    return tables


def _map_items(design: Experiment | None) -> human.ItemMapping:
    return {key: item for key, (item, *_) in design.item_conditions.items()} if design else {}


def _select_regions(forms: pd.DataFrame, key_columns: list[str], design: Experiment | None) -> pd.DataFrame:
    """Return the regions of each token, phrase or gap: those of its word forms. Fillers have none."""
    if design:
        forms = forms.merge(build_design_table(design)[SENTENCE_KEY], on=SENTENCE_KEY)
    return forms[[*key_columns, "region"]].drop_duplicates()


def _select_trial_rows(responses: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    """Return ``responses`` if each names its participant, and otherwise the ``means`` over participants."""
    return responses if responses["participant"].ne("").all() else means.assign(participant="")


def _build_gap_trials(
    responses: pd.DataFrame, answers: pd.DataFrame, gaps: pd.DataFrame, regions: pd.DataFrame
) -> pd.DataFrame:
    """Return the trials of the cloze measures. A single answer has a hit and a score, but no entropy."""
    scores = answers[[*TARGET_KEY, "answer", "is_target", "linguistic_score"]]
    responses = responses.merge(scores, on=[*TARGET_KEY, "answer"])
    responses = responses.assign(
        participant=responses["participant"].where(responses["count"] == 1, ""),
        cloze_probability=responses["is_target"].astype(float),
        cloze_score=responses["linguistic_score"],
    )
    rows_by_measure = {name: _select_trial_rows(responses, gaps) for name in cloze.CLOZE_MEASURES}
    rows_by_measure["cloze_entropy_bits"] = gaps.assign(participant="")
    return pd.concat(
        build_trials(rows, regions, [name], total=False) for name, rows in rows_by_measure.items()
    )


def _build_non_target_warnings(scored_answers: pd.DataFrame) -> pd.DataFrame:
    gaps = scored_answers[~scored_answers["is_target"]].drop_duplicates(["sentence_id", "target_id"])
    warnings = [
        Diagnostic(
            f"Participants filled {quote_value(target_id)}, which is not a target, so their answers are "
            "scored without its agreement and the models have no linguistic score for it",
            hint="name it under targets",
        )
        for target_id in gaps["target_id"]
    ]
    messages = list(map(str, warnings))
    return pd.DataFrame({"sentence_id": list(gaps["sentence_id"]), "message": messages}, dtype="str")
