"""The closed classes of Italian, which function_words.toml lists."""

from collections.abc import Iterator

from clozeit.italian.morphology.nominals import FEATURES_BY_ENDING
from clozeit.italian.resources.data_files import load_module_data

_WORD_LISTS = load_module_data(__file__)
AUXILIARY_PROPORTIONS: dict[str, float] = _WORD_LISTS["auxiliaries"]
FOREIGN_FUNCTION_WORDS = frozenset(_WORD_LISTS["foreign"].split())


def iter_function_words() -> Iterator[tuple[str, str, str, str, bool]]:
    """Yield (form, upos, lemma, feats, is_rare) for each analysis, a form's more frequent ones first."""
    for key, entries in _WORD_LISTS["entries"].items():
        upos, _, feats = key.partition(" ")
        yield from _parse_entries(entries, upos, feats)
    for upos in ("DET", "PRON"):
        for feats, entries in _WORD_LISTS["either_gender"].items():
            yield from _parse_entries(entries, upos, feats)
        for row in map(str.split, _WORD_LISTS["declined"]):
            lemma = next(variants for variants in row if variants != "-").split("/")[0]
            for variants, feats in zip(row, FEATURES_BY_ENDING.values(), strict=False):
                yield from ((form, upos, lemma, feats, False) for form in variants.split("/") if form != "-")


def _parse_entries(text: str, upos: str, feats: str) -> Iterator[tuple[str, str, str, str, bool]]:
    for entry in text.split():
        form, _, lemma = entry.lstrip("?").partition("=")
        yield form, upos, lemma or form, feats, entry.startswith("?")
