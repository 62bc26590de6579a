"""The one-time inspection of a transformers model: its sizes, and the backend against its forward pass."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.models import tensors
from clozeit.models.backends.transformers_backend import (
    TransformersBackend,
    build_probe_ids,
    list_linear_layers,
)
from clozeit.models.model_files import read_settings
from clozeit.models.placement import Placement, place_cpu_reference
from clozeit.models.prefix_trees import MAX_TREE_DEPTH, MAX_TREE_NODES
from clozeit.models.queries import CAUSAL, MASKED, Query
from clozeit.models.transformers_loading import count_parameters, load_transformers_model

_MAX_LENGTH_KEYS = (
    "original_max_position_embeddings",
    "max_position_embeddings",
    "max_seq_len",
    "context_length",
)
_DEFAULT_MAX_LENGTH = {MASKED: 512, CAUSAL: 2048}  # for configs with no limit, such as BLOOM's and Mamba's
_TOLERANCE_NATS = 0.01
_BACKEND_ERRORS = (AttributeError, IndexError, RuntimeError, TypeError, ValueError)
_OPTION_TOLERANCE_NATS = 0.0003  # an optional speed-up must keep the engine's accuracy


def inspect_model(source: Path, kind: str, name: str) -> tuple[np.ndarray, dict[str, Any]]:
    """Validate the model ``name`` of this ``kind`` in the directory ``source``.

    Returns:
        The input embeddings, and the fields of ``PreparedModel`` that depend on the architecture.
    """
    parameter_count = count_parameters(read_settings(source / "config.json"), kind, name)
    placement = place_cpu_reference(parameter_count)
    model = load_transformers_model(source, kind, name, placement)
    embeddings, decoder = model.get_input_embeddings().weight.detach().numpy(), model.get_output_embeddings()
    if getattr(model.config, "tie_word_embeddings", False) and decoder is not None:
        tensors.validate_tied_weights(embeddings, decoder.weight.detach().numpy(), name)
    with torch.inference_mode():
        backend_options = _validate_backend(model, kind, name, placement)
    return embeddings, {
        "max_length": _find_max_length(model, source, kind),
        "vocab_size": len(embeddings),
        "parameter_count": parameter_count,
        "backend_options": backend_options,
    }


def _find_max_length(model: Any, source: Path, kind: str) -> int:
    limits = (getattr(model.config.get_text_config(), key, None) for key in _MAX_LENGTH_KEYS)
    max_length = next((limit for limit in limits if limit and limit > 0), _DEFAULT_MAX_LENGTH[kind])
    positions = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(positions, "padding_idx", None)) is not None:
        max_length -= padding + 1  # positions start after the padding id, as in RoBERTa
    tokenizer_limit = read_settings(source / "tokenizer_config.json").get("model_max_length") or max_length
    return int(min(max_length, tokenizer_limit))


def _validate_backend(model: Any, kind: str, name: str, placement: Placement) -> dict[str, Any]:
    """Raise unless the backend reproduces the forward pass of ``model``; return the options that keep it so.

    A causal model's shorter query shares the pass of the longer one, which also tests its causality.
    """
    ids = build_probe_ids(model)
    queries = [Query(ids[:4], 3), Query(ids, 5), Query(ids[::-1], 2)]
    expected, called_layers = _run_forward_pass(model, queries)
    matches_forward_pass = partial(_matches_forward_pass, model, kind, placement, queries, expected)
    if not matches_forward_pass(_TOLERANCE_NATS):
        inputs = "from the earlier ones alone, " if kind == CAUSAL else ""
        message = (
            f"The model {name} does not predict each token {inputs}through one output head, so its "
            "surprisals would be wrong"
        )
        raise ClozeitError(Diagnostic(message, hint="name another model under `models`"))
    if kind == CAUSAL:  # it is queried at nearly every position, and padding never affects it
        return {"allows_prefix_trees": _check_prefix_trees(model, placement)}
    query_only_layers: list[str] = []
    for layer in reversed(called_layers):
        if not matches_forward_pass(_OPTION_TOLERANCE_NATS, query_only_layers=[*query_only_layers, layer]):
            break
        query_only_layers.append(layer)
    allows_padding = matches_forward_pass(_OPTION_TOLERANCE_NATS, allows_padding=True)
    return {"query_only_layers": query_only_layers, "allows_padding": allows_padding}


def _check_prefix_trees(model: Any, placement: Placement) -> bool:
    """Return True if the causal ``model`` reproduces its forward pass in a tree of the greatest size.

    The branches of this tree have the greatest depth, which exposes a sliding window of attention.
    """
    (root, *others), branch_length = build_probe_ids(model, MAX_TREE_NODES), MAX_TREE_DEPTH - 1
    paths = [(root, *others[start : start + branch_length]) for start in range(0, len(others), branch_length)]
    queries = [Query(ids, len(ids) - 1) for ids in paths]
    try:
        expected, _ = _run_forward_pass(model, queries)
    except _BACKEND_ERRORS:  # it takes fewer tokens
        return False
    return _matches_forward_pass(
        model, CAUSAL, placement, queries, expected, _OPTION_TOLERANCE_NATS, allows_prefix_trees=True
    )


def _matches_forward_pass(
    model: Any,
    kind: str,
    placement: Placement,
    queries: list[Query],
    expected: torch.Tensor,
    tolerance: float,
    **options: Any,
) -> bool:
    """Return True if the backend with ``options`` gives the ``expected`` log probabilities of ``queries``."""
    try:
        backend = TransformersBackend(model, kind, placement, **options)
        logits = backend.compute_logits(
            backend.compute_head_inputs(queries), torch.tensor([0] * len(queries))
        )
        actual = torch.cat(list(logits.blocks), 1).log_softmax(1)
    except _BACKEND_ERRORS:
        return False
    is_same_shape = actual.shape == expected.shape == (len(queries), len(model.get_input_embeddings().weight))
    return is_same_shape and torch.allclose(actual, expected, rtol=0, atol=tolerance)


def _run_forward_pass(model: Any, queries: list[Query]) -> tuple[torch.Tensor, list[str]]:
    """Return the log probabilities of ``queries``, and the linear layers before the head in call order."""
    base_modules, called_layers = set(model.base_model.modules()), []
    with ExitStack() as hooks:
        for name, module in list_linear_layers(model).items():
            if module in base_modules:
                hook = module.register_forward_pre_hook(lambda *_, name=name: called_layers.append(name))
                hooks.enter_context(hook)
        logits = [model(input_ids=torch.tensor([query.ids])).logits[0, query.position] for query in queries]
    return torch.stack(logits).log_softmax(1), list(dict.fromkeys(called_layers))
