"""The capitals that normalization removes from the first word of a verse line."""

from dataclasses import replace

from clozeit.italian.orthography.words import split_word_forms
from clozeit.schema.records import Sentence, SentenceVersion


def find_lowercased_words(sentence: Sentence) -> set[str]:
    """Return the target ids of the words that have a capital in their line, but none in ``sentence``."""
    positions = [position for excerpt in sentence.excerpts for position in excerpt.word_positions]
    if not positions:
        return set()
    forms = split_word_forms(sentence.versions[0].text)
    return {
        form.target_id
        for form, position in zip(forms, positions, strict=True)
        if position.position == 1
        and form.word.islower()
        and split_word_forms(position.line.text)[0].word.istitle()
    }


def restore_proper_noun_capitals(sentence: Sentence) -> Sentence:
    """Return ``sentence`` with the capital of each lowercased word that the user analyzes as ``PROPN``."""
    analyses = sentence.corrections | sentence.overrides
    proper_noun_ids = {target_id for target_id, analysis in analyses.items() if analysis.upos == "PROPN"}
    if not proper_noun_ids:
        return sentence
    proper_noun_ids &= find_lowercased_words(sentence)
    return replace(
        sentence, versions=tuple(_capitalize(version, proper_noun_ids) for version in sentence.versions)
    )


def _capitalize(version: SentenceVersion, target_ids: set[str]) -> SentenceVersion:
    characters = list(version.text)
    for form in split_word_forms(version.text):
        if form.target_id in target_ids:
            characters[form.start] = characters[form.start].upper()
    return replace(version, text="".join(characters))
