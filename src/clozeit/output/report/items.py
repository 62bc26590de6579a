"""The data of the page's items section: each item's sentences and its per-item effects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from clozeit.analysis.tables.experiment import get_factor_column
from clozeit.output.report.conditions import DesignResult, EffectResult, format_condition
from clozeit.output.report.labels import parse_factors
from clozeit.output.report.selection import Tables, group_records
from clozeit.output.report.signature import StudyMetadata
from clozeit.schema.keys import SENTENCE_KEY

MAX_ITEMS = 1_000


@dataclass(frozen=True)
class ItemSentence:
    """One sentence of an item."""

    sentence_id: str
    condition: str
    spans: list[tuple[str, str]]  # (text, region name), where the name is "" outside any region
    values: list[float]  # one for each of the design's results
    alternatives: list[Any]


@dataclass(frozen=True)
class ItemCard:
    """One item's sentences and effects."""

    sentences: list[ItemSentence] = field(default_factory=list)
    effects: dict[int, Any] = field(default_factory=dict)  # rows of item_effects, by the effect's index


@dataclass(frozen=True)
class ItemList:
    """The cards of the first ``MAX_ITEMS`` items."""

    cards: dict[str, ItemCard]  # in the order of the sheet
    total_count: int
    effects: list[EffectResult]  # those with per-item estimates


def build_item_list(tables: Tables, study: StudyMetadata, results: Sequence[DesignResult]) -> ItemList:
    """Return the items in ``tables`` of the design of ``study``, with a value for each of ``results``."""
    if not results:
        return ItemList({}, 0, [])
    names = tables["observations"]["item"].unique()
    cards = {name: ItemCard() for name in names[:MAX_ITEMS]}
    _add_sentences(cards, tables, study, results)
    effects = [effect for result in results for effect in result.effects if effect.item_rows]
    for index, effect in enumerate(effects):
        for row in effect.item_rows:
            if row.item in cards:
                cards[row.item].effects[index] = row
    return ItemList(cards, len(names), effects)


def _add_sentences(
    cards: dict[str, ItemCard], tables: Tables, study: StudyMetadata, results: Sequence[DesignResult]
) -> None:
    """Add each item's sentences to ``cards``, in the order of the conditions and not of the sheet."""
    factors, rows = parse_factors(study), tables["observations"]
    rows = rows[rows["item"].isin(list(cards))]
    values = rows.set_index(["model", "region", *SENTENCE_KEY]).to_dict("index")
    texts = tables["sentences"].set_index(SENTENCE_KEY)["text"].to_dict()
    regions = group_records(tables.get("regions", pd.DataFrame()).itertuples(), *SENTENCE_KEY)
    alternatives = group_records(tables.get("alternatives", pd.DataFrame()).itertuples(), *SENTENCE_KEY)
    sentences = rows.drop_duplicates(SENTENCE_KEY).to_dict("records")
    sentences.sort(
        key=lambda row: [factor.levels.index(row[get_factor_column(factor)]) for factor in factors]
    )
    for row in sentences:
        key = (row["sentence_id"], row["order"])
        result_values = [
            values.get((result.model, result.region, *key), {}).get(result.measure) for result in results
        ]
        spans = _split_by_regions(texts[key], regions[key])
        sentence = ItemSentence(
            row["sentence_id"], format_condition(row, study), spans, result_values, alternatives[key]
        )
        cards[row["item"]].sentences.append(sentence)


def _split_by_regions(text: str, regions: list[Any]) -> list[tuple[str, str]]:
    spans, offset = [], 0
    for start, end, name in sorted({(region.start, region.end, region.region) for region in regions}):
        spans += [(text[offset:start], ""), (text[start:end], name)]
        offset = end
    return [*spans, (text[offset:], "")]
