"""Export of the first-layer embeddings of a study's targets and candidates, for NumPy."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from clozeit.pipeline.scoring.cosine import compute_word_vectors


def write_embeddings(
    path: Path,
    model: str,
    embeddings: np.ndarray,
    targets: Mapping[tuple[str, str], Sequence[int]],
    candidates: Mapping[str, int],
) -> None:
    """Write one vector for each unique target and candidate.

    Args:
        path: The ``.npz`` file to write.
        model: The model's name.
        embeddings: The embedding matrix, of shape (vocabulary size, hidden size).
        targets: The token ids of each unique (``word``, ``pieces``) of ``words.csv``.
        candidates: The token id of each ``piece`` of ``candidates.csv``.
    """
    target_keys, candidate_tokens = sorted(targets), sorted(candidates)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(
        path,
        model=np.array(model),
        target_words=np.array([word for word, _ in target_keys], dtype=str),
        target_pieces=np.array([tokens for _, tokens in target_keys], dtype=str),
        target_vectors=compute_word_vectors(embeddings, [targets[key] for key in target_keys]).astype(
            np.float32
        ),
        candidate_pieces=np.array(candidate_tokens, dtype=str),
        candidate_vectors=np.asarray(
            embeddings[[candidates[token] for token in candidate_tokens]], dtype=np.float32
        ),
    )
