"""The control condition in which a sentence's words are in random order."""

import random
import re
from collections.abc import Collection

from clozeit.pipeline.annotation.orthographic_context import is_sentence_initial

# Words written without a space move as one chunk (dell'anima, po'), so no word changes its form.
_CHUNK_PATTERN = re.compile(r"'?[^\W_](?:\S*[^\W_])?[\u0300-\u036f]*'?")


def shuffle_words(text: str, proper_noun_offsets: Collection[int], seed: str) -> str:
    """Return ``text`` in a different word order drawn with ``seed``, if one exists.

    Punctuation and sentence-initial capitals keep their positions. The words at ``proper_noun_offsets``
    keep their capital in any position.
    """
    matches = list(_CHUNK_PATTERN.finditer(text))
    initial_capitals = [
        match[0][0].isupper() and is_sentence_initial(text, match.start()) for match in matches
    ]
    chunks = [
        _set_initial_case(match[0], upper=False)
        if has_capital and match.start() not in proper_noun_offsets
        else match[0]
        for match, has_capital in zip(matches, initial_capitals, strict=True)
    ]
    shuffled = list(chunks)
    generator = random.Random(seed)
    while len({chunk.lower() for chunk in chunks}) > 1 and _is_same_order(shuffled, chunks):
        generator.shuffle(shuffled)

    text_segments, end = [], 0
    for match, has_capital, chunk in zip(matches, initial_capitals, shuffled, strict=True):
        text_segments += [
            text[end : match.start()],
            _set_initial_case(chunk, upper=True) if has_capital else chunk,
        ]
        end = match.end()
    return "".join(text_segments) + text[end:]


def _is_same_order(first: list[str], second: list[str]) -> bool:
    return all(a.lower() == b.lower() for a, b in zip(first, second, strict=True))


def _set_initial_case(chunk: str, upper: bool) -> str:
    if not upper and chunk[1:2].isupper():  # an acronym
        return chunk
    changed = (chunk[0].upper() if upper else chunk[0].lower()) + chunk[1:]
    return changed if changed.lower() == chunk.lower() and len(changed) == len(chunk) else chunk  # not ß
