"""The neighboring sentences that a model receives before and after a sentence."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from clozeit.schema.records import Sentence


def add_context(
    selected: Sequence[Sentence], file_sentences: Sequence[Sentence], count: int
) -> list[Sentence]:
    """Return ``selected``, each with up to ``count`` neighbors per side from its section of the file.

    ``file_sentences`` are all sentences of the file. A neighbor that is a pair contributes its non-canonical
    order. A ``before`` or ``after`` that the user supplied is preserved.
    """
    section_positions = {}
    for _, section in groupby(file_sentences, key=attrgetter("source", "genre", "section")):
        texts: list[str] = []
        for sentence in section:
            version = sentence.versions[0]
            # A sheet repeats a sentence for each of its targets, and a copy would reveal the target.
            if not (texts[-1:] == [version.text] and (sentence.targets or version.regions)):
                texts.append(version.text)
            section_positions[sentence.id, sentence.location] = texts, len(texts) - 1

    def attach_neighbors(sentence: Sentence) -> Sentence:
        texts, index = section_positions[sentence.id, sentence.location]
        return replace(
            sentence,
            before=sentence.before or " ".join(texts[max(0, index - count) : index]),
            after=sentence.after or " ".join(texts[index + 1 : index + 1 + count]),
        )

    return list(map(attach_neighbors, selected))
