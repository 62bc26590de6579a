"""The division of queries into forward passes, batches and rounds.

A round is a group of batches whose predictions reach the host together. An interruption loses at most one.
"""

from collections.abc import Iterator, Sequence

from clozeit.models.queries import CAUSAL, Query, group_into_passes

_MASKED_BATCHES_PER_ROUND = 8  # one batch of a causal model has about as many queries


def iter_rounds(queries: Sequence[Query], kind: str, max_batch_tokens: int) -> Iterator[list[list[int]]]:
    """Yield the batches of each round, as indices of ``queries``, from the shortest input to the longest.

    ``kind`` is the kind of model, and ``max_batch_tokens`` bounds the input tokens of a batch.
    """
    passes = group_into_passes(queries, kind)
    lengths = [len(queries[indices[0]].ids) for indices in passes]
    order = sorted(range(len(passes)), key=lengths.__getitem__)
    batches = [
        [index for pass_index in batch for index in passes[pass_index]]
        for batch in split_into_batches(order, lengths, max_batch_tokens)
    ]
    batches_per_round = 1 if kind == CAUSAL else _MASKED_BATCHES_PER_ROUND
    for start in range(0, len(batches), batches_per_round):
        yield batches[start : start + batches_per_round]


def split_into_batches(
    indices: Sequence[int], lengths: Sequence[int], max_tokens: int
) -> Iterator[list[int]]:
    """Split ``indices`` into consecutive batches whose ``lengths`` sum to at most ``max_tokens``.

    An item that is longer than ``max_tokens`` forms a batch by itself.
    """
    batch: list[int] = []
    token_count = 0
    for index in indices:
        if batch and token_count + lengths[index] > max_tokens:
            yield batch
            batch, token_count = [], 0
        batch.append(index)
        token_count += lengths[index]
    if batch:
        yield batch


def split_by_padding(lengths: Sequence[int], max_padding: int) -> Iterator[slice]:
    """Split ``lengths`` into consecutive slices that ``max_padding`` tokens can pad to one length."""
    start, width, token_count = 0, 0, 0
    for index, length in enumerate(lengths):
        width, token_count = max(width, length), token_count + length
        if width * (index + 1 - start) - token_count > max_padding:
            yield slice(start, index)
            start, width, token_count = index, length, length
    if lengths:
        yield slice(start, len(lengths))
