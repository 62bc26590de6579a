"""The claims that a study with a design tests, and the columns that claims read."""

from collections.abc import Sequence

import pandas as pd

from clozeit.pipeline.annotation.user_columns import build_user_column_rows
from clozeit.schema.contrasts import CLAIM_GENRES, CLAIMS, Claim
from clozeit.schema.keys import SENTENCE_KEY
from clozeit.schema.records import Corpus


def select_claims(genres: set[str], compare: Sequence[str]) -> dict[str, Claim]:
    """Return the claims for a design, omitting those on the ``compare`` genres unless ``genres`` has both."""
    if set(compare) <= genres:
        return CLAIMS
    return {
        name: claim
        for name, claim in CLAIMS.items()
        if set(CLAIM_GENRES).isdisjoint(claim.contrast.between.get("genre", ()))
    }


def join_claim_columns(words: pd.DataFrame, sentences: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Return ``words`` with each sentence-level column that a claim names.

    Such a column is a likelihood in ``sentences`` or a user column in ``corpus``.
    """
    columns = {name for claim in CLAIMS.values() for name in (claim.contrast.measure, *claim.contrast.levels)}
    missing_columns = columns - set(words)
    if not missing_columns:
        return words
    user_columns = build_user_column_rows(
        {sentence.id: sentence.user_columns for sentence in corpus.sentences}
    )
    sentences = sentences.merge(user_columns, on="sentence_id")
    key_columns = ["model", *SENTENCE_KEY]
    return words.merge(
        sentences[[*key_columns, *sorted(missing_columns & set(sentences))]], on=key_columns, how="left"
    )
