"""Ranking of texts by their similarity to a phrase (the application in van Niekerk 2020)."""

import unicodedata
from collections.abc import Iterable

import pandas as pd
from wordfreq import available_languages

from clozeit.analysis.set_similarity.lookup import SPACY_NAME_PATTERN, VectorSource, lookup_vectors
from clozeit.analysis.set_similarity.methods import build_method, compare_sets, validate_method_name
from clozeit.analysis.set_similarity.token_sets import (
    PADDING_TOKENS,
    WordVectorTable,
    lookup_wordfreq_probabilities,
)
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.italian.orthography.words import split_word_forms
from clozeit.schema.set_methods import DEFAULT_METHOD, DEFAULT_VECTORS, DISTANCE_METHODS, WEIGHTED_METHODS


def rank_values(
    phrase: str,
    values: Iterable[str],
    method: str = DEFAULT_METHOD,
    vectors: VectorSource = DEFAULT_VECTORS,
    *,
    language: str | None = None,
) -> pd.DataFrame:
    """Rank texts by their similarity to a phrase.

    The score measures topical similarity. It ignores negation, and antonyms score as similar.

    Args:
        phrase: The query text.
        values: The texts to rank.
        method: The name of a method of docs/set-similarity.md.
        vectors: A spaCy model's name; a masked model's name or directory; a GloVe, fastText or word2vec text
            file; or a mapping from words to vectors.
        language: The language of SIF's unigram probabilities; by default the spaCy model's, or else Italian.

    Returns:
        The columns ``rank``, ``value``, ``score``, ``unknown_words`` and ``note``, most similar value first.
        A value whose score is undefined comes last, with no rank and the reason in ``note``.
        ``attrs["unknown_words"]`` has the words of ``phrase`` that have no vector.
    """
    validate_method_name(method)
    texts = [] if isinstance(values, str) or not isinstance(values, Iterable) else [phrase, *values]
    if len(texts) < 2 or not all(isinstance(text, str) for text in texts):
        raise ClozeitError(Diagnostic("phrase must be a string, and values a list of one or more strings"))
    cased_texts = [
        [form.word for form in split_word_forms(unicodedata.normalize("NFC", text))] for text in texts
    ]
    words = {word for text in cased_texts for word in text}
    vectors_by_word = lookup_vectors(vectors, words | {word.lower() for word in words} | set(PADDING_TOKENS))
    # Lower case has priority, as in the authors' slides: an initial capital should not change the vector.
    tokenized_texts = [
        [word.lower() if word.lower() in vectors_by_word else word for word in text] for text in cased_texts
    ]
    probabilities = (
        _lookup_probabilities(vectors_by_word, vectors, language) if method in WEIGHTED_METHODS else {}
    )
    vector_table = WordVectorTable(vectors_by_word, probabilities)
    sets = [vector_table.build_set(tokens, method) for tokens in tokenized_texts]
    phrase_set, *value_sets = sets
    if not len(phrase_set):
        raise ClozeitError(
            Diagnostic(
                f"No word of the phrase {quote_value(phrase)} has a vector",
                hint="check its spelling, and that the vectors are for its language",
            )
        )
    comparisons = compare_sets(build_method(method, filter(len, sets)), phrase_set, value_sets)
    if comparisons[0].side == "x":
        raise ClozeitError(
            Diagnostic(
                f"{method} has no value for the phrase {quote_value(phrase)}: {comparisons[0].reason}",
                hint="choose another method",
            )
        )
    unknown_words = [
        " ".join(word for word in tokens if word not in vectors_by_word) for tokens in tokenized_texts
    ]
    table = pd.DataFrame({"value": texts[1:], "score": [comparison.value for comparison in comparisons]})
    table["unknown_words"] = unknown_words[1:]
    table["note"] = [
        comparison.reason if len(value_set) else "none of its words has a vector"
        for comparison, value_set in zip(comparisons, value_sets, strict=True)
    ]
    # Rounded, so that values with the same words in another order tie.
    ranks = table["score"].round(10).rank(method="min", ascending=method in DISTANCE_METHODS)
    table.insert(0, "rank", ranks.astype("Int64"))
    table = table.sort_values("rank", kind="stable", ignore_index=True)
    table.attrs["unknown_words"] = unknown_words[0]
    return table


def _lookup_probabilities(
    words: Iterable[str], source: VectorSource, language: str | None
) -> dict[str, float]:
    spacy_match = SPACY_NAME_PATTERN.fullmatch(source) if isinstance(source, str) else None
    language = language or (spacy_match[1] if spacy_match else "it")
    if language not in available_languages():
        raise ClozeitError(
            Diagnostic(
                f"SIF has no unigram probabilities for the language {quote_value(language)}",
                hint=f"choose from {', '.join(sorted(available_languages()))}",
            )
        )
    return lookup_wordfreq_probabilities(words, language)
