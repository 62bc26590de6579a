"""Building of the cached resources of the linguistic score, ahead of their use in the workflow."""

from clozeit.italian.morphology.lexicon import load_lexicon
from clozeit.italian.morphology.tagged_words import load_tagged_words
from clozeit.italian.resources.lemma_vectors import load_lemma_vectors
from clozeit.italian.resources.wordnet import load_wordnet


def prepare_resources() -> None:
    """Build the lexicon, WordNet, lemma vectors and tagged words, unless they are cached."""
    load_lexicon()
    load_wordnet()
    load_lemma_vectors()
    load_tagged_words()
