"""The maximum sentence length for ``links: true``, whose cost is cubic in the length."""

from collections.abc import Sequence

from clozeit.config.schema import Settings
from clozeit.core.diagnostics import Diagnostic
from clozeit.corpus.raw_records import build_sentence_location
from clozeit.italian.orthography.words import count_words
from clozeit.schema.records import Sentence

MAX_LINKED_WORDS = 150


def check_link_limit(sentences: Sequence[Sentence], settings: Settings) -> list[Diagnostic]:
    """Return an error for each of ``sentences`` that is too long, if ``settings`` enable links."""
    errors = []
    for sentence in sentences:
        text = sentence.versions[0].text
        # ``links`` is read last, so that changing it makes the corpus stale only if a sentence is too long.
        if len(text) > 2 * MAX_LINKED_WORDS and count_words(text) > MAX_LINKED_WORDS and settings.links:
            errors.append(
                Diagnostic(
                    f"links: true supports sentences of up to {MAX_LINKED_WORDS} words, and this has "
                    f"{count_words(text)}",
                    hint=f"split it, add max_words: {MAX_LINKED_WORDS} to its entry under corpus, or write "
                    "links: false",
                    location=build_sentence_location(sentence.location, sentence.id),
                    code="too-long-for-links",
                )
            )
    return errors
