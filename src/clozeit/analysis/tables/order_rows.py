"""The rows on which word order is compared: a masked model's targets, and a causal model's whole sentences.

A causal model reads from left to right, so a new order moves surprisal between the words, function words
included. Only the likelihood of the whole sentence measures the effect of order.
"""

import pandas as pd

from clozeit.schema.keys import DOCUMENT_CLUSTER, SENTENCE_KEY
from clozeit.schema.measures import SENTENCE_SURPRISAL

_SENTENCE_COLUMNS = ["model", *SENTENCE_KEY, "genre", "construction", DOCUMENT_CLUSTER, SENTENCE_SURPRISAL]


def is_causal(words: pd.DataFrame) -> pd.Series:
    """Return, for each of ``words``, whether its model compares orders by the sentence's likelihood."""
    return words[SENTENCE_SURPRISAL].notna()


def select_order_rows(words: pd.DataFrame) -> pd.DataFrame:
    """Return ``words``, with the targets of causal models replaced by ``expand_sentences``."""
    causal = is_causal(words)
    if not causal.any():
        return words
    return pd.concat([words[~causal], expand_sentences(words[causal])], ignore_index=True)


def expand_sentences(words: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each word form of the sentences of ``words``, with the sentence's surprisal per word.

    A mean over these rows is a mean over words. Every order of a sentence gets the row count of its longest,
    so that each row has a counterpart in the other orders.
    """
    versions = words.drop_duplicates(["model", *SENTENCE_KEY]).reset_index(drop=True)
    by_sentence = versions.groupby(["model", "sentence_id"])
    rows = versions[_SENTENCE_COLUMNS].assign(
        paired=by_sentence["order"].transform("size") > 1,
        surprisal_bits=versions[SENTENCE_SURPRISAL],
        lemma=pd.Series(dtype="str"),
    )
    rows = rows.loc[rows.index.repeat(by_sentence["word_forms"].transform("max"))]
    word_indices = rows.groupby(level=0).cumcount()
    return rows.assign(target_id=word_indices.astype(str)).reset_index(drop=True)
