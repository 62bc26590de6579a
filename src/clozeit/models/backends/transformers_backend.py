"""The backend for any masked or causal model of transformers.

Hooks split the model's forward pass at its output head, which only the queried positions reach.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers.pytorch_utils import Conv1D  # GPT-2's linear layer, with its weights transposed

from clozeit.models.backends import linear
from clozeit.models.backends.head import Logits, OutputLayer
from clozeit.models.backends.split_product import SplitLinear
from clozeit.models.batching import split_by_padding
from clozeit.models.placement import Placement
from clozeit.models.prefix_trees import MAX_TREE_DEPTH, build_tree_arrays, iter_prefix_trees
from clozeit.models.queries import CAUSAL, Query, group_into_passes

_MAX_ROWS_WITHOUT_ONEDNN = 16  # up to this many rows, oneDNN's copy of the weights costs more than it saves
_PROBE_LENGTH = 8
TensorFunction = Callable[[torch.Tensor], torch.Tensor]
# The model's arguments for one forward pass, and for each of their rows the column of each query, by index.
_Batch = tuple[dict[str, Any], list[dict[int, int]]]


def build_probe_ids(model: Any, length: int = _PROBE_LENGTH) -> tuple[int, ...]:
    """Return ``length`` token ids, spread over the vocabulary of ``model``."""
    vocab_size = len(model.get_input_embeddings().weight)
    return tuple(vocab_size * step // (length + 1) for step in range(1, length + 1))


def list_linear_layers(model: Any) -> dict[str, Any]:
    """Return the linear layers of ``model`` by name, without those whose weights are on disk."""
    return {
        name: module
        for name, module in model.named_modules()
        if type(module) in (torch.nn.Linear, Conv1D) and not module.weight.is_meta
    }


class TransformersBackend:
    """Runs ``model``, of this ``kind``, which is already loaded as ``placement`` specifies.

    ``query_only_layers`` names the linear layers whose output matters only at the queried positions.
    ``allows_padding`` tells whether a masked model ignores the tokens that its attention mask hides.
    ``allows_prefix_trees`` tells whether a causal model obeys the mask and position ids of a prefix tree.
    """

    def __init__(
        self,
        model: Any,
        kind: str,
        placement: Placement,
        query_only_layers: Collection[str] = (),
        allows_padding: bool = False,
        allows_prefix_trees: bool = False,
    ) -> None:
        self._model, self._kind, self._placement = model, kind, placement
        # transformers inspects an attention mask on the host, for which a GPU would have to wait.
        can_pad = kind == CAUSAL or (allows_padding and placement.is_cpu)
        self._max_padding = placement.limits.padding_tokens if can_pad else 0
        self._max_tree_depth = MAX_TREE_DEPTH if allows_prefix_trees and placement.is_cpu else 0
        self._query_index: tuple[torch.Tensor, torch.Tensor] | None = None  # sequences and positions
        self.layer_count: int = model.config.get_text_config().num_hidden_layers
        self._head, self._decoder = self._find_head()
        self.max_head_rows = placement.limits.head_rows
        if self._decoder is None:
            vocab_size = len(model.get_input_embeddings().weight)
            self.max_head_rows = max(1, placement.limits.logit_count // vocab_size)
        else:
            self._output_layer = OutputLayer(self._decoder.weight, self._decoder.bias, placement)
        for name, module in list_linear_layers(model).items():
            if module is not self._decoder:
                apply_layer = _build_linear_function(module, placement)
                is_query_only = name in query_only_layers
                module.forward = (
                    partial(self._apply_at_queries, apply_layer) if is_query_only else apply_layer
                )

    def _find_head(self) -> tuple[Any, Any]:
        """Return the first module of the output head, and the linear layer whose output is the logits.

        The latter is None if the model has a later step, such as Gemma's logit capping.
        """
        model, decoder = self._model, self._model.get_output_embeddings()
        called_modules, decoder_outputs = [], []
        with ExitStack() as hooks:
            for child in set(model.children()) - {model.base_model}:
                hooks.enter_context(
                    child.register_forward_pre_hook(lambda module, _: called_modules.append(module))
                )
            if decoder in list_linear_layers(model).values():
                hooks.enter_context(
                    decoder.register_forward_hook(
                        lambda _, __, output: decoder_outputs.append(output.clone())
                    )
                )
            logits = self._run_model(self._build_inputs([build_probe_ids(model)]))
        gives_logits = any(torch.equal(output.to(logits), logits) for output in decoder_outputs)
        return called_modules[0], decoder if gives_logits else None

    def _pad_sequences(self, sequences: Sequence[tuple[int, ...]]) -> torch.Tensor:
        width = max(map(len, sequences))
        return self._placement.copy_to_device([ids + ids[-1:] * (width - len(ids)) for ids in sequences])

    def _build_inputs(self, sequences: Sequence[tuple[int, ...]]) -> dict[str, Any]:
        """Return the model's arguments for ``sequences``. Causal attention needs no mask for the padding."""
        inputs = {"input_ids": self._pad_sequences(sequences)}
        if self._kind == CAUSAL:
            return inputs | {"use_cache": False}
        lengths = [len(ids) for ids in sequences]
        if min(lengths) < max(lengths):
            mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
            return inputs | {"attention_mask": self._placement.copy_to_device(mask)}
        return inputs

    def _run_model(self, inputs: Mapping[str, Any], *hooks: tuple[Any, TensorFunction]) -> Any:
        """Return the logits of ``inputs``. Each of ``hooks`` replaces the first input of its module."""
        with ExitStack() as stack:
            for module, replace_input in hooks:
                hook = partial(_replace_first_input, replace_input)
                stack.enter_context(module.register_forward_pre_hook(hook))
            return self._model(**inputs).logits

    def compute_hidden_states(self, sequences: Sequence[tuple[int, ...]], depth: int) -> torch.Tensor:
        """Return the hidden states of ``sequences`` after ``depth`` layers, concatenated: tokens x width."""
        states = []
        for chunk in split_by_padding([len(ids) for ids in sequences], self._max_padding):
            inputs = self._build_inputs(sequences[chunk])
            outputs = self._model.base_model(**inputs, output_hidden_states=True).hidden_states[depth]
            states += [x[: len(ids)] for x, ids in zip(outputs, sequences[chunk], strict=True)]
        return torch.cat(states).float()

    def compute_head_inputs(self, queries: Sequence[Query]) -> torch.Tensor:
        """Return the input of ``compute_logits`` for each of ``queries``."""

        def count_tokens(indices: list[int]) -> int:
            return len(queries[indices[0]].ids)

        passes = sorted(group_into_passes(queries, self._kind), key=count_tokens)
        short_count = bisect_right(passes, self._max_tree_depth, key=count_tokens)
        batches = [
            *self._iter_tree_batches(queries, passes[:short_count]),
            *self._iter_padded_batches(queries, passes[short_count:]),
        ]
        rows = torch.cat([self._run_batch(*batch) for batch in batches])
        order = np.argsort([index for _, batch_rows in batches for row in batch_rows for index in row])
        return rows[self._placement.copy_to_device(order).to(rows.device)]

    def _iter_padded_batches(self, queries: Sequence[Query], passes: list[list[int]]) -> Iterator[_Batch]:
        sequences = [queries[indices[0]].ids for indices in passes]
        for chunk in split_by_padding([len(ids) for ids in sequences], self._max_padding):
            columns = [{index: queries[index].position for index in indices} for indices in passes[chunk]]
            yield self._build_inputs(sequences[chunk]), columns

    def _iter_tree_batches(self, queries: Sequence[Query], passes: list[list[int]]) -> Iterator[_Batch]:
        prefixes = {
            index: queries[index].ids[: queries[index].position + 1]
            for indices in passes
            for index in indices
        }
        trees = list(iter_prefix_trees(prefixes))
        for chunk in split_by_padding([len(tree.node_by_prefix) for tree in trees], self._max_padding):
            token_ids, positions, is_visible = map(torch.from_numpy, build_tree_arrays(trees[chunk]))
            mask = torch.where(is_visible, 0, torch.finfo(self._model.dtype).min).to(self._model.dtype)
            inputs = {"input_ids": token_ids, "position_ids": positions, "attention_mask": mask[:, None]}
            yield inputs | {"use_cache": False}, [tree.node_by_query for tree in trees[chunk]]

    def _run_batch(self, inputs: Mapping[str, Any], columns: list[dict[int, int]]) -> torch.Tensor:
        sequence_indices, positions = self._placement.copy_to_device(
            [
                [row for row, row_columns in enumerate(columns) for _ in row_columns],
                [column for row_columns in columns for column in row_columns.values()],
            ]
        )
        rows = []

        def select_queries(states: torch.Tensor) -> torch.Tensor:
            return states[sequence_indices.to(states.device), positions.to(states.device)][None]

        def capture_rows(states: torch.Tensor) -> torch.Tensor:
            rows.append(states[0])
            return states[:, :0]

        self._query_index = sequence_indices, positions
        try:
            self._run_model(
                inputs,
                (self._head, select_queries),
                (self._decoder or self._head, capture_rows),
            )
        finally:
            self._query_index = None
        return rows[0]

    def _apply_at_queries(self, apply_layer: TensorFunction, x: torch.Tensor) -> torch.Tensor:
        """Apply a layer at the queried positions. The others get NaN, so any use of them is detected."""
        if self._query_index is None:
            return apply_layer(x)
        index = tuple(indices.to(x.device) for indices in self._query_index)
        rows = apply_layer(x[index])
        output = rows.new_full((*x.shape[:-1], rows.shape[-1]), math.nan)
        output[index] = rows
        return output

    def compute_logits(self, rows: torch.Tensor, target_token_ids: torch.Tensor) -> Logits:
        """Return the logits for the ``rows`` of ``compute_head_inputs`` and their ``target_token_ids``."""
        if self._decoder is not None:
            return self._output_layer.compute_logits(rows, target_token_ids)
        inputs = self._build_inputs([build_probe_ids(self._model)])
        logits = self._run_model(inputs, (self._head, lambda _: rows[None]))[0]
        blocks = logits.split(self._placement.limits.block_size, 1)
        return Logits(
            logits.gather(1, target_token_ids[:, None])[:, 0].float(),
            (block.to(torch.float32, copy=True) for block in blocks),
        )


def _replace_first_input(replace_input: TensorFunction, _: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return (replace_input(inputs[0]), *inputs[1:])


def _build_linear_function(module: Any, placement: Placement) -> TensorFunction:
    """Return the fastest function for the linear layer ``module`` under ``placement``."""
    weight = module.weight.T if isinstance(module, Conv1D) else module.weight
    if placement.use_split_product:
        split_layer = SplitLinear(weight, module.bias)
        return lambda x: split_layer(x.flatten(0, -2).to(weight.device)).view(*x.shape[:-1], len(weight))
    if not placement.is_cpu:
        return lambda x: torch.nn.functional.linear(x.to(weight.device), weight, module.bias)
    bias, use_onednn = None if module.bias is None else module.bias.float(), linear.should_use_onednn()

    def apply_on_cpu(x: torch.Tensor) -> torch.Tensor:
        """Multiply in fp32, since most CPUs emulate 16-bit products at a fraction of its speed."""
        if use_onednn and x.numel() > _MAX_ROWS_WITHOUT_ONEDNN * weight.shape[1]:
            layer = linear.Linear(weight.float(), bias, pack=False)  # packing would double the memory
            return layer(x.float()).to(x.dtype)
        return torch.nn.functional.linear(x.float(), weight.float(), bias).to(x.dtype)

    return apply_on_cpu
