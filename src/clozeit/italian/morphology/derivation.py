"""Derivational relatedness: which lemmas appear to share a stem, and how reliable that evidence is.

Form alone would relate mattone to matto and casa to caso, so it only gives a hypothesis. Semantic similarity
must confirm it, and a less regular derivation needs a higher similarity.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from clozeit.core.interning import intern_set
from clozeit.italian.resources.word_lists import DERIVATIONAL_FAMILIES

# Levels of derivational relatedness, from the most reliable to the least.
KNOWN_DERIVATION, REGULAR_DERIVATION, POSSIBLE_DERIVATION, UNLIKELY_DERIVATION = range(4)
_MIN_STEM_LENGTH = 3

# Nouns and adjectives convert freely (ricco, il ricco), so they share one class here.
_MERGED_CLASSES = {"a": "n"}
# The class of the derived word, the classes of its base, and the suffixes without their last vowel.
_REGULAR_DERIVATIONS = (
    ("n", "v", "ament iment azion izion ator itor atric itric atur itur anz enz ant ent"),
    ("n", "v", "abil ibil ativ itiv at ut evol"),
    ("n", "n", "ezz itudin ism os"),
    ("n", "nv", "it or"),
    ("r", "n", "ament ement ment"),
    ("v", "n", "izz eggi ific"),
)
_OTHER_SUFFIXES = (
    "al ar ic ist istic ier a er agn en esc il an es aggi izi t ion or ur iv id am um et ual uos "
    "in ett on ell acci ucci ott icin icell erell ol astr iz z"
)
_BASE_CLASSES = {
    (derived, suffix): bases
    for derived, bases, suffixes in _REGULAR_DERIVATIONS
    for suffix in suffixes.split()
}
_SUFFIXES = frozenset({suffix for _, suffix in _BASE_CLASSES} | set(_OTHER_SUFFIXES.split()))
_ENDING_PATTERN = re.compile(r"i?[aeioàù]$")
_VERB_ENDING_PATTERN = re.compile(r"(?:i?[aei]re|rre)$")
_PREFIX_PATTERN = re.compile(
    r"dis|inter|ri|r?in|r?im|stra|sopra|sotto|anti|pre|r?a(?=(.)\1)(?:.)|i(?=(ll|rr)).|s(?![aeiou])"
)
_NEGATIVE_PREFIX = "(?:in|im(?=[bmp])|il(?=l)|ir(?=r)|dis)"
_NEGATION_PATTERNS = {
    "a": re.compile(_NEGATIVE_PREFIX + "(.{4,})"),
    "r": re.compile(_NEGATIVE_PREFIX + "(.{3,}mente)"),
    "n": re.compile(_NEGATIVE_PREFIX + "(.{3,}(?:tà|ezza|enza|izia|itudine))"),
}
_FAMILY_IDS = {lemma: f"#{family[0]}" for family in DERIVATIONAL_FAMILIES for lemma in family}


class WordFormation(NamedTuple):
    """The stems and possible bases of a lemma."""

    word_class: str
    stem: str  # the lemma without its ending
    base_keys: frozenset[str]  # class and stem of each base from which a regular suffix derives it
    unsuffixed_stems: frozenset[str]  # the stem, and the results of stripping its suffixes
    all_stems: frozenset[str]  # ``unsuffixed_stems``, with and without a prefix


def analyze_word_formation(
    word_class: str, lemma: str, find_verb: Callable[[str], str | None]
) -> WordFormation:
    """Return the stems and possible bases of ``lemma``, whose WordNet class is ``word_class``.

    ``find_verb`` returns the verb of a past participle, on which irregular derivatives are built.
    """
    stem, merged_class = _get_stem(word_class, lemma), _MERGED_CLASSES.get(word_class, word_class)
    stripped_once = _strip_suffixes(stem)
    unsuffixed_stems = {
        stem,
        *stripped_once,
        *(shorter for variant in stripped_once for shorter in _strip_suffixes(variant)),
    }
    base_keys = {
        base_class + _normalize_stem(variant)
        for variant in stripped_once
        for base_class in _BASE_CLASSES.get((merged_class, stem[len(variant) :]), "")
    }
    if merged_class == "n":  # lettura, decisione, protezione
        participles = {
            re.sub("zion$", "tt", stem),
            *(variant for variant in (stem, *stripped_once) if variant[-1:] in "ts"),
        }
        verbs = (find_verb(f"{variant}o") for variant in participles)
        roots = {_get_stem("v", verb) for verb in verbs if verb}
        unsuffixed_stems |= roots
        base_keys |= {f"v{_normalize_stem(root)}" for root in roots}
    unprefixed_stems = {
        variant[match.end() :] for variant in unsuffixed_stems if (match := _PREFIX_PATTERN.match(variant))
    }
    normalized_stems = {_normalize_stem(variant) for variant in unsuffixed_stems}
    all_stems = normalized_stems | {
        _normalize_stem(variant) for variant in unprefixed_stems if len(variant) >= _MIN_STEM_LENGTH
    }
    if lemma in _FAMILY_IDS:
        all_stems.add(_FAMILY_IDS[lemma])
    return WordFormation(
        merged_class,
        _normalize_stem(stem),
        intern_set(base_keys),
        intern_set(normalized_stems),
        intern_set(all_stems),
    )


def classify_relatedness(first: WordFormation, second: WordFormation) -> int | None:
    """Return the relatedness of ``first`` and ``second``, as one of the ``*_DERIVATION`` levels.

    The result is None if they share no stem.
    """
    shared_stems = first.all_stems & second.all_stems
    if not shared_stems:
        return None
    if any(stem.startswith("#") for stem in shared_stems):
        return KNOWN_DERIVATION
    if (
        first.word_class + first.stem in second.base_keys
        or second.word_class + second.stem in first.base_keys
    ):
        return REGULAR_DERIVATION
    if first.stem == second.stem and first.word_class == second.word_class:  # only the last vowel differs
        return UNLIKELY_DERIVATION
    if first.unsuffixed_stems & second.unsuffixed_stems:
        return POSSIBLE_DERIVATION
    return (
        POSSIBLE_DERIVATION
        if first.stem in shared_stems or second.stem in shared_stems
        else UNLIKELY_DERIVATION
    )


def strip_negative_prefix(word_class: str, lemma: str) -> str:
    """Return the lemma that ``lemma`` of ``word_class`` appears to negate (felice for infelice), or ""."""
    match = _NEGATION_PATTERNS[word_class].fullmatch(lemma) if word_class in _NEGATION_PATTERNS else None
    return match[1] if match else ""


def list_base_adjectives(adverb: str) -> tuple[str, ...]:
    """Return the adjective lemmas from which ``adverb`` may derive, if it ends in -mente."""
    stem = adverb.removesuffix("mente")
    return (stem, f"{stem}e", f"{stem[:-1]}o") if stem != adverb else ()


def _get_stem(word_class: str, lemma: str) -> str:
    return (_VERB_ENDING_PATTERN if word_class == "v" else _ENDING_PATTERN).sub("", lemma)


def _strip_suffixes(stem: str) -> list[str]:
    return [stem[:length] for length in range(_MIN_STEM_LENGTH, len(stem)) if stem[length:] in _SUFFIXES]


def _normalize_stem(stem: str) -> str:
    """Undo the alternations that a suffix causes: bianch-ezza and bianc-o, nov-ità and nuov-o."""
    return stem.replace("uo", "o").replace("ie", "e").removesuffix("h").removesuffix("i")
