"""Order strings, such as ``4 5 2 1, ^3.``, which encode one order of a sentence by positions in another.

Each number is the 1-based position of a word form, and all other characters are literal.
The initial capital stays sentence-initial. Before a number, ``^`` capitalizes and ``_`` lowercases.
"""

import re
from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.corpus.normalization import normalize_text
from clozeit.italian.orthography.apostrophes import attach_apostrophe
from clozeit.italian.orthography.words import WordForm, split_word_forms
from clozeit.schema.records import CANONICAL, SentenceVersion

_POSITION_PATTERN = re.compile(r"([\^_]?)([0-9]{1,9})")


def apply_order(version: SentenceVersion, order: str) -> SentenceVersion:
    """Return the canonical version that ``order`` makes of ``version``, with gold analyses permuted too."""
    forms = split_word_forms(version.text)
    positions = [int(number) - 1 for _, number in _POSITION_PATTERN.findall(order)]
    if sorted(positions) != list(range(len(forms))) or any(
        map(str.isalnum, _POSITION_PATTERN.sub("", order))
    ):
        raise ClozeitError(
            Diagnostic(
                f"order must contain each number from 1 to {len(forms)} once, and no word",
                code="invalid-order",
            )
        )
    if _list_lowercase_words(forms) == [forms[index].word.lower() for index in positions]:
        raise ClozeitError(Diagnostic("the two orders have the same words in the same order"))

    def format_word(match: re.Match[str]) -> str:
        index = int(match[2]) - 1
        return _apply_case_mark(
            forms[index].word, match[1] or _get_default_case_mark(forms, index, index == positions[0])
        )

    text = normalize_text(_POSITION_PATTERN.sub(format_word, order))
    _check_same_words(version.text, text)
    gold = version.gold
    if gold is not None:
        new_indices = {old: new for new, old in enumerate(positions)} | {None: None}
        gold = tuple(replace(gold[index], head=new_indices[gold[index].head]) for index in positions)
    return SentenceVersion(CANONICAL, text, gold)


def encode_order(noncanonical: str, canonical: str) -> str:
    """Return the order string that turns the normalized text ``noncanonical`` into ``canonical``."""
    _check_same_words(noncanonical, canonical)
    old_forms, new_forms = split_word_forms(noncanonical), split_word_forms(canonical)
    order, end = "", 0
    for form, index in zip(new_forms, _align_forms(old_forms, new_forms), strict=True):
        has_default_case = form.word == _apply_case_mark(
            old_forms[index].word, _get_default_case_mark(old_forms, index, form is new_forms[0])
        )
        mark = "" if has_default_case else "^" if form.word[0].isupper() else "_"
        order += f"{canonical[end : form.start]}{mark}{index + 1}"
        end = form.end
    order += canonical[end:]
    if (decoded := apply_order(SentenceVersion("", noncanonical), order).text) != canonical:
        raise ClozeitError(
            Diagnostic(
                "positions can encode only the case of a first letter, and no literal ^ or _",
                hint=f'they give "{decoded}"',
                code="inexpressible-order",
            )
        )
    return order


def find_moved_words(first: str, second: str) -> set[str]:
    """Return the target ids of the words whose order relative to another differs in ``first`` and ``second``.

    Only words of both texts count. The result is symmetric: when two phrases swap, both count as moved.
    """
    first_ids, second_ids = ([form.target_id for form in split_word_forms(text)] for text in (first, second))
    shared_ids = set(first_ids) & set(second_ids)
    first_ids, second_ids = (
        [target_id for target_id in target_ids if target_id in shared_ids]
        for target_ids in (first_ids, second_ids)
    )
    return {
        target_id
        for index, target_id in enumerate(first_ids)
        if set(first_ids[:index]) != set(second_ids[: second_ids.index(target_id)])
    }


def _align_forms(old_forms: list[WordForm], new_forms: list[WordForm]) -> list[int]:
    """Return each new form's index in ``old_forms``. A repeated word joins the longest matching block."""
    first, second = _list_lowercase_words(old_forms), _list_lowercase_words(new_forms)
    old_indices = [0] * len(new_forms)
    while (block := SequenceMatcher(None, first, second, autojunk=False).find_longest_match()).size:
        old_indices[block.b : block.b + block.size] = range(block.a, block.a + block.size)
        first[block.a : block.a + block.size] = ["<"] * block.size
        second[block.b : block.b + block.size] = [">"] * block.size
    return old_indices


def _get_default_case_mark(forms: list[WordForm], index: int, is_initial: bool) -> str:
    first_word = forms[0].word
    if is_initial:
        return "" if first_word[0].islower() else "^"
    return "_" if index == 0 and first_word[1:] == first_word[1:].lower() else ""  # an acronym stays as it is


def _apply_case_mark(word: str, mark: str) -> str:
    return {"^": word[0].upper(), "_": word[0].lower(), "": word[0]}[mark] + word[1:]


def _list_lowercase_words(forms: list[WordForm]) -> list[str]:
    return [form.word.lower() for form in forms]


def _count_spellings(text: str) -> Counter[str]:
    return Counter(attach_apostrophe(text, form).lower() for form in split_word_forms(text))


def _check_same_words(noncanonical: str, canonical: str) -> None:
    noncanonical_counts, canonical_counts = _count_spellings(noncanonical), _count_spellings(canonical)
    extra_words = {
        "non-canonical": noncanonical_counts - canonical_counts,
        "canonical": canonical_counts - noncanonical_counts,
    }
    differences = [
        f"only the {order} has {', '.join(words.elements())}" for order, words in extra_words.items() if words
    ]
    if differences:
        raise ClozeitError(
            Diagnostic(
                f"the two orders differ in their words ({'; '.join(differences)})", code="different-words"
            )
        )
