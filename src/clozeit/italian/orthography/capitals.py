"""Classification of a capitalized word at the start of a verse line as a proper noun or a common word.

The word lists load on first use.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from clozeit.core.artifact_cache import get_or_build_artifact
from clozeit.italian.resources import dictionaries
from clozeit.italian.resources.data_files import load_module_data

_OPEN_CLASSES = ("noun", "adj", "verb")
_CLOSED_CLASSES = ("adp", "adv", "aux", "det", "num", "other", "pron")
_WORD_LISTS = load_module_data(__file__)
_USUAL_PROPER_NOUNS = frozenset(_WORD_LISTS["mostly_names"].split())
_NEVER_PROPER_NOUN_PATTERN = re.compile("|".join(_WORD_LISTS["never_names"].split()))
# From a poetic form to the modern one: splendea, udìa, fiorian, novo, gioja, mirarti.
_MODERNIZATION_RULES = (
    (r"(?<=[lnrm])$", ("e", "o", "a", "i", "no", "lo")),
    (r"(?<=\w\w[ei])(?=a(?:n|no)?$)", ("v",)),
    (r"(?<=\w\w[ei])an$", ("vano",)),
    (r"(?<=[^aeiou])o(?=[^aeiou][aeio]$)", ("uo",)),
    (r"j", ("i",)),
    (r"(?<=\w{3})mente$", ("", "e")),
    (r"(?<=\w{3})issim[aeio]$", ("o", "e")),
    (r"(?<=\w{3})[ae]ndo$", ("are", "ere", "ire")),
    (r"(?<=\w{3}[au])[dt][ei]$", ("\u0300",)),  # cittade, virtute
    (r"(?<=\w{4})(?:[mtscv]i|l[oaei]|ne|gli)$", ("", "e")),
)
_COMMON_ZIPF = 2.0  # a word this frequent would be in the dictionaries unless it is a proper noun
_RARE_ZIPF = 1.5  # below this, archaic words far outnumber proper nouns


class CapitalClassification(NamedTuple):
    """Whether a capitalized word is a proper noun, and whether that result is certain."""

    is_proper_noun: bool
    is_certain: bool


class _WordSets(NamedTuple):
    names: frozenset[str]  # proper nouns, in lower case
    words: frozenset[str]


@lru_cache(maxsize=50_000)
def classify_capital(spelling: str) -> CapitalClassification:
    """Classify the capitalized word ``spelling``, which includes a following apostrophe if it has one."""
    word_sets, word = _load_word_sets(), spelling.lower()
    if word.endswith("'") or len(word) == 1:
        return CapitalClassification(is_proper_noun=word == "sant'", is_certain=True)
    if word in _USUAL_PROPER_NOUNS:
        return CapitalClassification(is_proper_noun=True, is_certain=True)
    if _NEVER_PROPER_NOUN_PATTERN.fullmatch(word):
        return CapitalClassification(is_proper_noun=False, is_certain=True)
    if word in word_sets.words:
        return CapitalClassification(is_proper_noun=False, is_certain=word not in word_sets.names)
    if word in word_sets.names:
        return CapitalClassification(is_proper_noun=True, is_certain=True)
    if any(form in word_sets.words and form not in word_sets.names for form in _generate_modern_forms(word)):
        return CapitalClassification(is_proper_noun=False, is_certain=True)
    return CapitalClassification(is_proper_noun=_is_uninflected(word, word_sets.words), is_certain=False)


def is_common_word(word: str) -> bool:
    """Return True if ``word`` is in the dictionaries other than as a proper noun, ignoring case."""
    return word.lower() in _load_word_sets().words


def _is_uninflected(word: str, words: frozenset[str]) -> bool:
    """Return True if ``word`` lacks inflected forms of similar frequency (ermo, erma, ermi)."""
    from wordfreq import zipf_frequency

    zipf, stem, last_letter = zipf_frequency(word, "it"), word[:-1], word[-1]
    if last_letter in "lnr" and any(
        zipf_frequency(word + ending, "it") > max(0, zipf - 0.5) for ending in "eo"
    ):
        return False  # duol
    endings = {"i": ["o", "e"], "e": ["a"]}.get(last_letter, [])
    if last_letter in "aeiéòì" and len(stem) > 2:
        endings += ["are", "ere", "ire"]
    inflected_forms = [stem + ending for ending in "aeio" if ending != last_letter]
    if zipf < _RARE_ZIPF or any(stem + ending in words for ending in endings):
        return False
    zipf_differences = [zipf - zipf_frequency(form, "it") for form in inflected_forms]
    if zipf >= _COMMON_ZIPF:
        return sum(difference < 0.5 for difference in zipf_differences) < 2
    return min(zipf_differences) >= 0.3 and words.isdisjoint(inflected_forms)


def _generate_modern_forms(word: str) -> Iterator[str]:
    stripped_word = unicodedata.normalize(
        "NFC", re.sub(r"[\u0300-\u0308](?=\w)", "", unicodedata.normalize("NFD", word))
    )
    yield stripped_word
    for pattern, endings in _MODERNIZATION_RULES:
        for ending in endings:
            yield unicodedata.normalize("NFC", re.sub(pattern, ending, stripped_word, count=1))


@cache
def _load_word_sets() -> _WordSets:
    directory = get_or_build_artifact("italian/capitals", _build_word_sets)
    return _WordSets(
        *(frozenset((directory / filename).read_text("utf-8").split("\n")) for filename in _WordSets._fields)
    )


def _build_word_sets(directory: Path) -> None:
    """Write the sets of proper nouns and of common words to ``directory``.

    Morph-it and WordNet capitalize proper nouns. Simplemma has archaic forms, but lowercases proper nouns.
    """

    def collect_forms(classes: tuple[str, ...]) -> set[str]:
        # Accented forms are left to simplemma: Morph-it has Città and Società as proper nouns.
        return {form for name in classes for form, _ in dictionaries.read_morph_it(name) if form.isascii()}

    content_forms, function_forms = collect_forms(_OPEN_CLASSES), collect_forms(_CLOSED_CLASSES)
    wordnet_words = dictionaries.read_wordnet_spellings()
    names = {form.lower() for form in content_forms if form.istitle()} - function_forms
    lemmas = dictionaries.read_simplemma()
    words = (
        content_forms
        | function_forms
        | {form for form in lemmas if form not in names and lemmas[form].islower()}
    )
    words |= wordnet_words - names
    names |= {form.lower() for form in wordnet_words if form.istitle()} - words
    (directory / "names").write_text("\n".join(sorted(names)), "utf-8")
    (directory / "words").write_text("\n".join(sorted(filter(str.islower, words))), "utf-8")
