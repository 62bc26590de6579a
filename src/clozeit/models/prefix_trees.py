"""Prefix trees, in which a causal model reads once the tokens with which several queries begin.

A tree's nodes form one input sequence. Each node has the position id of its depth, and attends only to itself
and its ancestors (tree attention: Miao et al. 2024, SpecInfer), so its output is that of its own prefix.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

MAX_TREE_DEPTH = 12  # enough for a word in a frame of the prior; whole sentences share too little
MAX_TREE_NODES = 128  # attention takes time quadratic in this

TokenIds = tuple[int, ...]


class PrefixTree(NamedTuple):
    """The distinct prefixes of some queries. A parent precedes its children."""

    node_by_prefix: dict[TokenIds, int]
    node_by_query: dict[int, int]


class TreeArrays(NamedTuple):
    """The model's inputs for a batch of trees, which are padded to one width."""

    token_ids: np.ndarray  # trees x nodes
    positions: np.ndarray  # trees x nodes
    is_visible: np.ndarray  # trees x nodes x nodes: whether the first node attends to the second


def iter_prefix_trees(prefix_by_query: Mapping[int, TokenIds]) -> Iterator[PrefixTree]:
    """Yield trees of at most ``MAX_TREE_NODES`` nodes, with a node for each query of ``prefix_by_query``."""
    tree = PrefixTree({}, {})
    for query_index, ids in sorted(prefix_by_query.items(), key=lambda item: item[1]):
        path = [ids[:length] for length in range(1, len(ids) + 1)]
        new_node_count = sum(prefix not in tree.node_by_prefix for prefix in path)
        if len(tree.node_by_prefix) + new_node_count > MAX_TREE_NODES:
            yield tree
            tree = PrefixTree({}, {})
        for prefix in path:
            tree.node_by_prefix.setdefault(prefix, len(tree.node_by_prefix))
        tree.node_by_query[query_index] = tree.node_by_prefix[ids]
    if tree.node_by_query:
        yield tree


def build_tree_arrays(trees: Sequence[PrefixTree]) -> TreeArrays:
    """Return the model's inputs for ``trees``. A padding node attends only to itself."""
    width = max(len(tree.node_by_prefix) for tree in trees)
    token_ids, positions = np.zeros((2, len(trees), width), np.int64)
    is_visible = np.tile(np.eye(width, dtype=bool), (len(trees), 1, 1))
    for row, tree in enumerate(trees):
        for prefix, node in tree.node_by_prefix.items():
            token_ids[row, node], positions[row, node] = prefix[-1], len(prefix) - 1
            if len(prefix) > 1:
                is_visible[row, node] |= is_visible[row, tree.node_by_prefix[prefix[:-1]]]
    return TreeArrays(token_ids, positions, is_visible)
