"""The forward pass of BERT, RoBERTa, XLM-R and CamemBERT, computing only what the mask positions need.

Sequences of all lengths are concatenated in one matrix, so nothing is padded.
"""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from clozeit.models import tensors
from clozeit.models.backends.head import Logits, OutputLayer
from clozeit.models.backends.linear import Linear
from clozeit.models.backends.split_product import SplitLinear
from clozeit.models.placement import Placement
from clozeit.models.prepared import PreparedModel, get_first_position_id
from clozeit.models.queries import ENCODER, Query

# Up to this many tokens, the CPU's fused attention is several times as slow as two batched products, if it
# runs on more than one thread.
_MAX_UNFUSED_LENGTH = 16
WeightAndBias = tuple[torch.Tensor, torch.Tensor]  # a module's weight and bias
Sequences = Sequence[tuple[int, ...]]


class _Layer(NamedTuple):
    qkv: Linear | SplitLinear
    attention_output: Linear | SplitLinear
    attention_norm: WeightAndBias
    intermediate: Linear | SplitLinear
    output: Linear | SplitLinear
    output_norm: WeightAndBias


class OptimizedBackend:
    """The optimized backend, for the architectures that ``is_optimized_architecture`` accepts."""

    def __init__(self, prepared: PreparedModel, placement: Placement) -> None:
        config, self._arrays, self._placement = prepared.config, prepared.load_weights(), placement
        self.layer_count: int = config["num_hidden_layers"]
        self.max_head_rows = placement.limits.head_rows
        self._head_count, self._eps = config["num_attention_heads"], config.get("layer_norm_eps", 1e-12)
        self._token_embeddings = self._load_tensor(tensors.EMBEDDINGS_WEIGHT_NAME)
        self._position_embeddings = self._load_tensor("embeddings.position_embeddings.weight")[
            get_first_position_id(config) :
        ]
        self._segment_embedding = self._load_tensor("embeddings.token_type_embeddings.weight")[0]
        self._embedding_norm = self._load_parameters("embeddings.LayerNorm")
        self._layers = [self._build_layer(layer_index) for layer_index in range(self.layer_count)]
        if prepared.kind == ENCODER:
            return
        last_query, self._last_key, self._last_value = self._load_attention_parameters(self.layer_count - 1)
        self._last_query = Linear(*last_query)
        self._transform = Linear(*self._load_parameters("head.dense"))
        self._head_norm = self._load_parameters("head.LayerNorm")
        is_tied = self._arrays[tensors.DECODER_WEIGHT_NAME] is self._arrays[tensors.EMBEDDINGS_WEIGHT_NAME]
        decoder = self._token_embeddings if is_tied else self._load_tensor(tensors.DECODER_WEIGHT_NAME)
        self._output_layer = OutputLayer(decoder, self._load_tensor("head.decoder.bias"), placement)

    def _load_tensor(self, name: str) -> torch.Tensor:
        return torch.from_numpy(np.require(self._arrays[name], requirements="A")).to(self._placement.device)

    def _load_parameters(self, module: str) -> WeightAndBias:
        return self._load_tensor(f"{module}.weight"), self._load_tensor(f"{module}.bias")

    def _load_attention_parameters(self, layer_index: int) -> list[WeightAndBias]:
        return [
            self._load_parameters(f"encoder.layer.{layer_index}.attention.self.{projection}")
            for projection in ("query", "key", "value")
        ]

    def _build_layer(self, layer_index: int) -> _Layer:
        name = f"encoder.layer.{layer_index}"
        matrices, biases = zip(*self._load_attention_parameters(layer_index), strict=True)
        layer_class = SplitLinear if self._placement.use_split_product else Linear
        return _Layer(
            layer_class(torch.cat(matrices), torch.cat(biases)),
            layer_class(*self._load_parameters(f"{name}.attention.output.dense")),
            self._load_parameters(f"{name}.attention.output.LayerNorm"),
            layer_class(*self._load_parameters(f"{name}.intermediate.dense")),
            layer_class(*self._load_parameters(f"{name}.output.dense")),
            self._load_parameters(f"{name}.output.LayerNorm"),
        )

    def compute_hidden_states(self, sequences: Sequences, depth: int) -> torch.Tensor:
        """Return the hidden states of ``sequences`` after ``depth`` layers, concatenated: tokens x width."""
        ids = np.fromiter(chain.from_iterable(sequences), np.int64)
        positions = _list_positions(np.array([len(sequence) for sequence in sequences]))
        # Masked copies of a sentence differ only at their masks until the first attention layer.
        unique_inputs, inverse = map(
            self._placement.copy_to_device,
            np.unique(ids * len(self._position_embeddings) + positions, return_inverse=True),
        )
        embeddings = (
            self._token_embeddings[unique_inputs // len(self._position_embeddings)] + self._segment_embedding
        )
        embeddings = self._normalize(
            embeddings + self._position_embeddings[unique_inputs % len(self._position_embeddings)],
            self._embedding_norm,
        )
        x, runs = embeddings.index_select(0, inverse), _count_length_runs(sequences)
        for layer_index, layer in enumerate(self._layers[:depth]):
            qkv = layer.qkv(x) if layer_index else layer.qkv(embeddings).index_select(0, inverse)
            x = self._apply_feed_forward(layer, self._compute_attention(qkv, runs), x)
        return x

    def compute_head_inputs(self, queries: Sequence[Query]) -> torch.Tensor:
        """Return the output head's input for each of ``queries``. Queries with equal ids share a pass."""
        sequences = [query.ids for query in queries]
        starts, token_count = {}, 0  # the first row of each distinct sequence
        for sequence in dict.fromkeys(sequences):
            starts[sequence], token_count = token_count, token_count + len(sequence)
        x = self.compute_hidden_states(list(starts), self.layer_count - 1)
        query_starts = np.array([starts[sequence] for sequence in sequences])
        mask_rows = query_starts + np.array([query.position for query in queries])
        mask_states = x[self._placement.copy_to_device(mask_rows)]
        if len(starts) < len(sequences):
            lengths = np.array([len(sequence) for sequence in sequences])
            x = x[self._placement.copy_to_device(np.repeat(query_starts, lengths) + _list_positions(lengths))]
        mask_states = self._apply_feed_forward(
            self._layers[-1],
            self._compute_mask_attention(mask_states, x, _count_length_runs(sequences)),
            mask_states,
        )
        return self._normalize(self._transform.apply_with_gelu(mask_states), self._head_norm)

    def compute_logits(self, rows: torch.Tensor, target_token_ids: torch.Tensor) -> Logits:
        """Return the logits for the head inputs ``rows`` and their ``target_token_ids``."""
        return self._output_layer.compute_logits(rows, target_token_ids)

    def _normalize(self, x: torch.Tensor, parameters: WeightAndBias) -> torch.Tensor:
        return functional.layer_norm(x, x.shape[1:], *parameters, self._eps)

    def _apply_feed_forward(self, layer: _Layer, attended: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        x = self._normalize(layer.attention_output.apply_with_residual(attended, x), layer.attention_norm)
        return self._normalize(
            layer.output.apply_with_residual(layer.intermediate.apply_with_gelu(x), x), layer.output_norm
        )

    def _compute_attention(self, qkv: torch.Tensor, runs: list[tuple[int, int]]) -> torch.Tensor:
        run_outputs = []
        for (count, length), rows in zip(runs, qkv.split([n * length for n, length in runs]), strict=True):
            query, key, value = rows.view(count, length, 3, self._head_count, -1).permute(2, 0, 3, 1, 4)
            attention_output = self._attend(query, key, value)
            run_outputs.append(attention_output.transpose(1, 2).reshape(count * length, -1))
        return run_outputs[0] if len(run_outputs) == 1 else torch.cat(run_outputs)

    def _attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        """Return scaled dot-product attention. Each tensor is sequences x heads x tokens x head size."""
        if self._placement.is_cpu and query.shape[2] <= _MAX_UNFUSED_LENGTH:
            return (query @ key.mT).mul_(query.shape[3] ** -0.5).softmax(3) @ value
        return functional.scaled_dot_product_attention(query, key, value)

    def _compute_mask_attention(
        self, mask_states: torch.Tensor, x: torch.Tensor, runs: list[tuple[int, int]]
    ) -> torch.Tensor:
        """Compute the last attention layer at the mask positions only, with no key or value projection.

        q.(Kx + b) is (K'q).x plus a term that softmax cancels, and the mean of Vx + b is V(mean of x) + b.
        """
        width = x.shape[1]
        head_size = width // self._head_count
        query = (
            self._last_query(mask_states).view(-1, self._head_count, head_size).transpose(0, 1)
            * head_size**-0.5
        )
        probes = (query @ self._last_key[0].view(self._head_count, head_size, width)).transpose(0, 1)
        means = []
        for probe, rows in zip(
            probes.split([n for n, _ in runs]), x.split([n * length for n, length in runs]), strict=True
        ):
            rows = rows.view(len(probe), -1, width)
            means.append((probe @ rows.transpose(1, 2)).softmax(2) @ rows)
        weight, bias = self._last_value
        values = torch.cat(means).transpose(0, 1) @ weight.view(self._head_count, head_size, width).transpose(
            1, 2
        )
        return values.transpose(0, 1).reshape(-1, width) + bias


def _list_positions(lengths: np.ndarray) -> np.ndarray:
    """Return each token's position in its sequence, for concatenated sequences of these ``lengths``."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


def _count_length_runs(sequences: Sequences) -> list[tuple[int, int]]:
    """Return (count, length) for each run of consecutive ``sequences`` of equal length."""
    return [(len(list(run)), length) for length, run in groupby(map(len, sequences))]
