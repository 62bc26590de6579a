"""Masked copies of a text, from a word's character offsets. Token ids are masked, never strings.

A causal model has no mask token. Its input is the text before the predicted token.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.italian.orthography.words import split_word_forms
from clozeit.models.queries import Query
from clozeit.models.tokenizer import Tokenizer, is_word_character


class SentenceTooLongError(ClozeitError):
    """A sentence has more tokens than the model accepts, even without context."""

    def __init__(self, token_count: int, max_tokens: int) -> None:
        self.token_count, self.max_tokens = token_count, max_tokens
        super().__init__(self.build_diagnostic("The text", "the model"))

    def build_diagnostic(self, sentence_label: str, model_name: str) -> Diagnostic:
        """Return the diagnostic with ``sentence_label`` and ``model_name`` in its message."""
        message = (
            f"{sentence_label} is too long for {model_name}: it has {self.token_count} tokens, and the "
            f"model takes at most {self.max_tokens}"
        )
        return Diagnostic(message, hint="split it into shorter sentences, or leave it out")


@dataclass(frozen=True, slots=True)
class EncodedSentence:
    """A sentence as model input: special tokens, context, the sentence, context, special tokens."""

    text: str
    ids: tuple[int, ...]
    first: int  # the index in ``ids`` of the sentence's first token
    starts: tuple[int, ...]  # the character offsets in ``text`` of each sentence token
    ends: tuple[int, ...]
    truncated_token_count: int  # tokens of context that were dropped
    after_word: bool  # whether the context stops at the end of a word, with no punctuation

    @property
    def last(self) -> int:
        """The index in ``ids`` after the sentence's last token."""
        return self.first + len(self.starts)


class MaskedSpan(NamedTuple):
    """The tokens ``first:last`` of an encoded sentence, which cover its characters ``start:end``."""

    encoded: EncodedSentence
    start: int
    end: int
    first: int
    last: int

    @property
    def word(self) -> str:
        """The characters ``start:end`` of the sentence."""
        return self.encoded.text[self.start : self.end]

    @property
    def ids(self) -> tuple[int, ...]:
        """The token ids of the span."""
        return self.encoded.ids[self.first : self.last]

    @property
    def covered_text(self) -> str:
        """The text of the tokens, which exceeds ``word`` if a token crosses the word's edge."""
        encoded = self.encoded
        start, end = encoded.starts[self.first - encoded.first], encoded.ends[self.last - 1 - encoded.first]
        return encoded.text[min(start, self.start) : max(end, self.end)]

    @property
    def leading_punctuation(self) -> str:
        """Punctuation before the word in its first token: Llama 3 splits l'anima as l 'an ima."""
        leading_punctuation = self.encoded.text[
            self.encoded.starts[self.first - self.encoded.first] : self.start
        ]
        return "" if any(map(is_word_character, leading_punctuation)) else leading_punctuation

    @property
    def follows_word(self) -> bool:
        """Whether the preceding token ends in a word character, so that the model could continue it."""
        encoded, index = self.encoded, self.first - self.encoded.first
        return (
            is_word_character(encoded.text[: encoded.ends[index - 1]][-1:]) if index else encoded.after_word
        )


def encode_sentence(tokenizer: Tokenizer, text: str, before: str = "", after: str = "") -> EncodedSentence:
    """Encode ``text`` intact with ``tokenizer``, and as much of the nearest ``before`` and ``after`` as fits.

    Raises:
        SentenceTooLongError: If ``text`` alone exceeds the model's maximum length.
    """
    prefix = f"{before} " if before else ""
    suffix = f" {after}" if after and not tokenizer.is_causal else ""
    ids, offsets = tokenizer.encode(prefix + text + suffix)
    starts, ends = [start - len(prefix) for start, _ in offsets], [end - len(prefix) for _, end in offsets]
    first, last = bisect_left(starts, 0), bisect_left(starts, len(text))
    if last - first > tokenizer.max_text_tokens:
        raise SentenceTooLongError(last - first, tokenizer.max_text_tokens)
    if tokenizer.is_causal:  # truncation ignores the sentence, or later words would change earlier values
        low, _ = fit_context_window(
            tokenizer, ids[:first], first, first, tokenizer.max_text_tokens - tokenizer.reserved_token_count
        )
        high = len(ids)
    else:
        low, high = fit_context_window(tokenizer, ids, first, last, tokenizer.max_text_tokens)
    return EncodedSentence(
        text=text,
        ids=(*tokenizer.prefix_token_ids, *ids[low:high], *tokenizer.suffix_token_ids),
        first=len(tokenizer.prefix_token_ids) + first - low,
        starts=tuple(starts[first:last]),
        ends=tuple(ends[first:last]),
        truncated_token_count=len(ids) - (high - low),
        after_word=low < first and is_word_character(before[-1:]),
    )


def fit_context_window(
    tokenizer: Tokenizer, ids: Sequence[int], first: int, last: int, limit: int
) -> tuple[int, int]:
    """Return the bounds of at most ``limit`` of ``ids`` around ``first:last``.

    The two sides share the context tokens, and are truncated at the word starts of ``tokenizer``.
    """
    context_budget = limit - (last - first)
    left_count = min(first, max(context_budget // 2, context_budget - (len(ids) - last)))
    low, high = first - left_count, min(len(ids), last + context_budget - left_count)
    while 0 < low < first and not tokenizer.get_token(ids[low]).starts_word:
        low += 1
    while last < high < len(ids) and not tokenizer.get_token(ids[high]).starts_word:
        high -= 1
    return low, high


def locate_span(encoded: EncodedSentence, start: int, end: int) -> MaskedSpan:
    """Return the tokens of ``encoded`` that overlap the characters ``start:end``.

    The span is empty if the tokenizer drops those characters.
    """
    first, last = bisect_right(encoded.ends, start), bisect_left(encoded.starts, end)
    return MaskedSpan(encoded, start, end, encoded.first + first, encoded.first + max(first, last))


def is_unmarked_word_start(tokenizer: Tokenizer, span: MaskedSpan) -> bool:
    """Return True if ``tokenizer`` starts a word at ``span`` with no marker, as after ``l'`` or ``«``."""
    if not tokenizer.marks_word_starts or tokenizer.get_token(span.ids[0]).starts_word:
        return False
    return not span.encoded.text[: span.start][-1:].isalpha()


def build_next_token_query(ids: tuple[int, ...], position: int) -> Query:
    """Return the causal query for ``position`` in ``ids``, which may be the end of the text."""
    return Query(ids[:position], position - 1, ids[position] if position < len(ids) else 0)


def build_single_mask_query(span: MaskedSpan, mask_token_id: int | None) -> Query:
    """Return the query with one ``mask_token_id`` (None if causal) for all the tokens of ``span``."""
    ids = span.encoded.ids
    if mask_token_id is None:
        return build_next_token_query(ids, span.first)
    return Query((*ids[: span.first], mask_token_id, *ids[span.last :]), span.first, ids[span.first])


def build_left_to_right_queries(
    ids: tuple[int, ...], first: int, last: int, mask_token_id: int | None
) -> list[Query]:
    """Return a query for each token in ``ids[first:last]``, with it and the later ones masked.

    This is PLL-word-l2r (Kauf and Ivanova 2023). ``mask_token_id`` is None for a causal model.
    """
    if mask_token_id is None:
        return [build_next_token_query(ids, position) for position in range(first, last)]
    return [
        Query(ids[:position] + (mask_token_id,) * (last - position) + ids[last:], position, ids[position])
        for position in range(first, last)
    ]


def build_sentence_queries(
    encoded: EncodedSentence, mask_token_id: int | None
) -> tuple[list[Query], list[Query]]:
    """Return two lists with a query for each sentence token of ``encoded``.

    The first puts ``mask_token_id`` at that token alone (Salazar et al. 2020). The second masks as
    ``build_left_to_right_queries`` does.
    """
    word_end = {}
    for form in split_word_forms(encoded.text):
        span = locate_span(encoded, form.start, form.end)
        word_end.update(dict.fromkeys(range(span.first, span.last), span.last))
    ids, positions = encoded.ids, range(encoded.first, encoded.last)
    return (
        [
            build_left_to_right_queries(ids, position, position + 1, mask_token_id)[0]
            for position in positions
        ],
        [
            build_left_to_right_queries(ids, position, word_end.get(position, position + 1), mask_token_id)[0]
            for position in positions
        ],
    )
