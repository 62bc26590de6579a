"""The sentence explorer's data, packed by column so that thousands of sentences load quickly.

The explorer is the page's searchable list of sentences. A version is one sentence in one word order.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from clozeit.analysis.tables.support import select_supporting_words
from clozeit.output.report.formatting import round_to_scaled_integers
from clozeit.output.report.labels import ONLY_GENRE, get_user_factors, interpolate_settings
from clozeit.output.report.selection import Tables
from clozeit.output.report.signature import StudyMetadata, get_models
from clozeit.pipeline.decomposition import EASY_SURPRISAL_BITS, REFERENCE_FREQUENCY_BITS, REFERENCE_GAIN_BITS
from clozeit.schema.columns import find_declared_term
from clozeit.schema.glossary import VALUE_TERMS
from clozeit.schema.keys import SENTENCE_KEY, TARGET_KEY
from clozeit.schema.measures import MEASURES, PRIOR_ERROR_BITS, PROPORTION_UNIT, SCORE_COMPONENTS

MAX_SENTENCES = 3_000
MAX_CANDIDATES = 1_000_000  # about 35 MB of page; many models or a large top_k reach it first

MODEL_TARGET_KEY = ["model", *TARGET_KEY]
_DECIMAL_PATTERN = r"\d+\.\d+"

# The columns that the script reads, each with its decimals or None for text. Numbers are sent as integers.
ColumnDecimals = Mapping[str, int | None]
SENTENCE_COLUMNS = dict.fromkeys(
    [*SENTENCE_KEY, "genre", "text", "before", "after", "construction", "source"]
)
# The columns that a word's panel lists, if present. Binary measures are displayed elsewhere.
PANEL_COLUMNS = {
    **{
        name: 2
        for name, measure in MEASURES.items()
        if measure.unit != PROPORTION_UNIT and name != "context_bits"
    },
    **dict.fromkeys(["chance_score", "subword_surprisal_bits"], 2),
    **dict.fromkeys(["target_rank", "frequency_rank"], 0),
    **dict.fromkeys(["band", "lemma_band", "upos", "lemma", "pieces"]),
}
TARGET_COLUMNS = {
    **dict.fromkeys(
        ["model", "target_id", "best_candidate", "cause", "explanation_template", "explanation_numbers"]
    ),
    "order_bits": 2,
    **dict.fromkeys(["version", "start", "end", "hit", "n_pieces", "paired"], 0),
    **dict.fromkeys(["repeated", "pieces_differ", "doubtful"], 0),
    **PANEL_COLUMNS,
}
LABELED_COLUMNS = ("order", "band", "lemma_band", "upos", "cause")  # their values have display labels
MEAN_COLUMNS = {"model": None, "sentence_id": None, "surprisal_bits": 2, "order_effect_bits": 2}
CANDIDATE_COLUMNS: ColumnDecimals = {
    **dict.fromkeys(["candidate", "reason"]),
    **dict.fromkeys(["cosine", *SCORE_COMPONENTS, "linguistic_score"], 2),
    "probability": 4,
    "is_word": 0,
}
SPAN_COLUMNS = {
    "regions": {"model": None, "region": None, "text": None, "surprisal_bits": 2},
    "alternatives": {"model": None, "original": None, "alternative": None, "surprisal_bits": 2},
}
SUPPORTING_WORD_COLUMNS = {"other": None, "other_start": 0, "net_support_bits": 2}
WHOLE_WORD_COLUMNS: ColumnDecimals = {"candidate": None, "probability": 4}
ANSWER_COLUMNS: ColumnDecimals = {"answer": None, "cloze_probability": 4}
CANDIDATE_TABLE_COLUMNS = {"candidates": CANDIDATE_COLUMNS, "word_candidates": WHOLE_WORD_COLUMNS}
LEMMA_COLUMNS = {"lemma": None, "start": 0, "end": 0}
_ABBREVIATIONS = {
    "morphological": "Morph.",
    "lexical": "Lex.",
    "syntactic": "Synt.",
    "semantic": "Sem.",
    "linguistic_score": "Score",
}
# The easy word against which a cause is judged, and the lead that a cause needs.
_REFERENCE_WORD = {
    "surprisal_bits": EASY_SURPRISAL_BITS,
    "frequency_surprisal_bits": REFERENCE_FREQUENCY_BITS,
    "gain_bits": REFERENCE_GAIN_BITS,
    "margin_bits": PRIOR_ERROR_BITS,
}


@dataclass(frozen=True)
class ExplorerData:
    """The packed data, and which sentences it covers."""

    data: dict  # serialized as JSON for the script
    displayed_count: int
    total_count: int
    sentence_ids: frozenset[str]  # of the displayed sentences
    factors: dict[str, str]  # the name of each user factor, keyed by its packed column
    reference_word: Mapping[str, float]  # for the key of a word's panel


def build_explorer(tables: Tables, study: StudyMetadata) -> ExplorerData:
    """Return the explorer of ``study``, with as many sentences of ``tables`` as the size limits allow."""
    versions = tables["sentences"].drop_duplicates(SENTENCE_KEY)
    selected_ids = _select_sentences_within_limits(versions, tables["candidates"])

    def select_page_rows(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["sentence_id"].isin(selected_ids)].reset_index(drop=True)

    page_versions = select_page_rows(versions).replace({"genre": {ONLY_GENRE: ""}})
    targets = select_page_rows(tables["words"]).merge(
        page_versions[SENTENCE_KEY].assign(version=page_versions.index), on=SENTENCE_KEY
    )
    # Explanations differ mostly in their numbers, so each distinct template is stored only once.
    targets["explanation_template"] = targets["explanation"].str.replace(_DECIMAL_PATTERN, "#", regex=True)
    targets["explanation_numbers"] = targets["explanation"].str.findall(_DECIMAL_PATTERN).map(" ".join)
    factors = {}
    if study.get("design"):
        design_rows = page_versions[SENTENCE_KEY].merge(
            tables["observations"].drop_duplicates(SENTENCE_KEY), how="left", on=SENTENCE_KEY
        )
        design_rows = design_rows.fillna({"item": "none (filler)"})
        for index, (column, name) in enumerate(
            {"item": "item", **get_user_factors("conditions", study)}.items()
        ):
            page_versions[f"factor{index}"] = design_rows[column]
            factors[f"factor{index}"] = name
    pack_by_target = partial(_pack_grouped_table, targets[MODEL_TARGET_KEY])
    pack_by_version = partial(_pack_grouped_table, page_versions[SENTENCE_KEY])
    panel_columns = [name for name in PANEL_COLUMNS if name in targets and targets[name].notna().any()]
    packed = {
        "models": list(get_models(study)),
        "panel_columns": panel_columns,
        "terms": {
            column: _describe_column(column, study)
            for column in [*panel_columns, "cause", *CANDIDATE_COLUMNS]
        },
        "values": {
            column: {value: value_term.label for value, value_term in VALUE_TERMS[column].items()}
            for column in LABELED_COLUMNS
        },
        "versions": _pack_table(page_versions, SENTENCE_COLUMNS | dict.fromkeys(factors)),
        "targets": _pack_table(targets, TARGET_COLUMNS),
        "means": _pack_table(select_page_rows(tables["by_sentence"]), MEAN_COLUMNS),
        "lemmas": pack_by_version(_select_inflected_forms(tables["word_forms"]), LEMMA_COLUMNS),
    }
    for name, columns in CANDIDATE_TABLE_COLUMNS.items():
        if name in tables:
            packed[name] = pack_by_target(tables[name].sort_values("candidate_rank", kind="stable"), columns)
    if "links" in tables:
        packed["supporting_words"] = pack_by_target(
            select_supporting_words(tables["links"], targets), SUPPORTING_WORD_COLUMNS
        )
    if "answers" in tables:
        packed["answers"] = pack_by_target(tables["answers"], ANSWER_COLUMNS)
    for name, columns in SPAN_COLUMNS.items():
        if name in tables:
            packed[name] = pack_by_version(tables[name], columns)
    if "warnings" in tables:
        packed["warnings"] = _pack_table(
            select_page_rows(tables["warnings"]), dict.fromkeys(["sentence_id", "message"])
        )
    total_count = versions["sentence_id"].nunique()
    return ExplorerData(
        packed, len(selected_ids), total_count, frozenset(selected_ids), factors, _REFERENCE_WORD
    )


def _describe_column(column: str, study: StudyMetadata) -> dict[str, str | None]:
    definition = find_declared_term("", column)
    return {
        "label": definition.label,
        "meaning": interpolate_settings(definition.meaning, study),
        "abbreviation": _ABBREVIATIONS.get(column),
    }


def _select_inflected_forms(forms: pd.DataFrame) -> pd.DataFrame:
    """Return the ``forms`` that differ from their lemma, targets or not, for the search by lemma."""
    return forms[forms["lemma"].notna() & (forms["lemma"].str.lower() != forms["word"].str.lower())]


def select_eligible_sentences(versions: pd.DataFrame) -> pd.Series:
    """Return up to ``MAX_SENTENCES`` sentence ids of ``versions``, round-robin so that each genre appears."""
    sentences = versions.drop_duplicates("sentence_id")
    rank_in_genre = sentences.groupby("genre", observed=True, dropna=False).cumcount().to_numpy()
    return sentences["sentence_id"].iloc[np.argsort(rank_in_genre, kind="stable")[:MAX_SENTENCES]]


def _select_sentences_within_limits(versions: pd.DataFrame, candidates: pd.DataFrame) -> pd.Series:
    """Return the eligible sentence ids up to the one that reaches ``MAX_CANDIDATES``."""
    ids = select_eligible_sentences(versions)
    candidate_counts = candidates["sentence_id"].value_counts().reindex(ids, fill_value=0).to_numpy()
    return ids[np.cumsum(candidate_counts) - candidate_counts < MAX_CANDIDATES]


def _pack_grouped_table(parents: pd.DataFrame, table: pd.DataFrame, columns: ColumnDecimals) -> dict:
    """Pack ``table`` so that parent i, a target or a version, has the rows ``starts[i]:starts[i + 1]``."""
    keys = [key for key in parents if key in table]  # participants' answers join every model's target
    table = table.merge(parents.assign(parent=parents.index), on=keys).sort_values("parent", kind="stable")
    starts = np.searchsorted(table["parent"], np.arange(len(parents) + 1))
    return _pack_table(table, columns) | {"starts": starts.tolist()}


def _pack_table(table: pd.DataFrame, columns: ColumnDecimals) -> dict:
    packed = {
        name: _pack_column(table[name], decimals) for name, decimals in columns.items() if name in table
    }
    return {"length": len(table), "columns": packed}


def _pack_column(values: pd.Series, decimals: int | None) -> dict:
    """Dictionary-encode text ``values``, or scale numbers to integers. A missing number is null."""
    if decimals is None:
        codes, texts = pd.factorize(values.astype("str").fillna(""))
        return {"texts": texts.tolist(), "values": codes.tolist()}
    scaled_values = round_to_scaled_integers(values, decimals).to_numpy(object, na_value=None)
    return {"scale": 10**decimals, "values": scaled_values.tolist()}
