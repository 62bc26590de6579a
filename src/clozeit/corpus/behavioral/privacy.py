"""Cloze answers that could identify a participant."""

import re
from collections.abc import Iterable
from functools import cache

import pandas as pd

from clozeit.italian.orthography.capitals import classify_capital, is_common_word
from clozeit.italian.orthography.words import split_word_forms

_MAX_WORDS = 3
_MIN_PUBLIC_PROPER_NOUN_ZIPF = 3.5  # a proper noun this frequent, such as Parigi or Marco, is not identifying
_MIN_SHARED_PROPER_NOUN_COUNT = 3  # nor is a proper noun that this many participants give for one gap
_PLACEHOLDER_PATTERN = r"\[withheld \d+\]"
# An e-mail or web address, a user name, or a telephone number.
_CONTACT_PATTERN = re.compile(
    r"[@_]|://|\w\.[a-z]{2}|[^\W\d_]\d|\d[^\W\d_]{2}|(?:\d\W{0,3}){6}", re.IGNORECASE
)


def withhold_private_answers(rows: pd.DataFrame, sentences: Iterable[str]) -> tuple[pd.DataFrame, pd.Series]:
    """Return ``rows`` with a placeholder for each private answer, and the mask of those rows.

    Equal answers get the same placeholder, so every cloze probability and entropy is unchanged. A word of
    ``sentences``, the study's own, is never private.
    """
    study_words = {word.lower() for sentence in sentences for word in _split_words(sentence)}
    extract_identity_words = cache(lambda identity: set(re.findall(r"[^\W\d_]{3,}", identity.lower())))
    answer_counts = rows.groupby(["gap", "answer"])["count"].transform("sum")

    def is_private(raw_answer: str, identity: str, answer_count: int) -> bool:
        if _has_private_form(raw_answer):
            return True
        words = [word for word in _split_words(raw_answer) if word.lower() not in study_words]
        identifying_words = [word for word in words if word.lower() in extract_identity_words(identity)]
        if len(identifying_words) > 1 or not all(map(is_common_word, identifying_words)):
            return True
        return answer_count < _MIN_SHARED_PROPER_NOUN_COUNT and any(map(_is_rare_proper_noun, words))

    is_private_by_row = pd.Series(
        list(map(is_private, rows["typed"], rows["identity"], answer_counts)), rows.index
    )
    is_target = rows["answer"] == rows["target_id"].str.partition("#")[0]
    private_answers = rows["answer"][
        (is_private_by_row & ~is_target) | rows["typed"].str.fullmatch(_PLACEHOLDER_PATTERN)
    ]
    is_withheld = rows["answer"].isin(private_answers) & ~is_target
    numbers = pd.factorize(rows["answer"].where(is_withheld))[0] + 1
    placeholders = pd.Series([f"[withheld {number}]" for number in numbers], rows.index)
    replaced_columns = {
        column: rows[column].mask(is_withheld, placeholders) for column in ("typed", "answer")
    }
    return rows.assign(**replaced_columns), is_withheld


@cache
def _split_words(text: str) -> list[str]:
    return [form.word for form in split_word_forms(text)]


@cache
def _has_private_form(raw_answer: str) -> bool:
    """Return True for contact details, a remark, or several words that may include a proper noun."""
    words = _split_words(raw_answer)
    if _CONTACT_PATTERN.search(raw_answer) or len(words) > _MAX_WORDS:
        return True
    has_capitalized_word = not raw_answer.isupper() and any(word.istitle() for word in words[1:])
    full_words = [word for word in words if word + "'" not in raw_answer.replace("’", "'")]
    return len(full_words) > 1 and (has_capitalized_word or not all(map(is_common_word, full_words)))


def _is_rare_proper_noun(word: str) -> bool:
    """Return True for an infrequent word outside the lexicon that is capitalized or a known proper noun."""
    from wordfreq import zipf_frequency

    if (
        not word.isalpha()
        or is_common_word(word)
        or zipf_frequency(word, "it") >= _MIN_PUBLIC_PROPER_NOUN_ZIPF
    ):
        return False
    classification = classify_capital(word.capitalize())
    return classification.is_proper_noun or (word.istitle() and not classification.is_certain)
