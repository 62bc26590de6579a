"""The backend for any architecture against transformers' own forward pass, and models beyond the memory."""

import math

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from clozeit.core.errors import ClozeitError
from clozeit.models import machine, placement
from clozeit.models.backends.transformers_backend import TransformersBackend
from clozeit.models.checkpoint import check_model_offline, find_checkpoint
from clozeit.models.engine import Engine
from clozeit.models.memory import OVERHEAD_BYTES
from clozeit.models.prepared import prepare_model
from clozeit.models.queries import Query
from clozeit.models.tokenizer_loading import load_tokenizer
from support import tiny_models

# Sequences of several lengths, one of them with two queries.
QUERIES = [
    Query((2, 9, 4, 11, 3), 2, 20),
    Query((2, 4, 4, 30, 31, 32, 3), 1, 21),
    Query((2, 4, 4, 30, 31, 32, 3), 2, 22),
    Query((2, 40, 41, 42, 43, 4, 3), 5, 23),
]


@pytest.fixture(scope="module")
def modernbert(tmp_path_factory):
    return find_checkpoint(str(tiny_models.make_masked(tmp_path_factory.mktemp("modernbert"), "modernbert")))


@pytest.fixture(scope="module")
def causal_directory(tmp_path_factory):
    return str(tiny_models.make_causal(tmp_path_factory.mktemp("llama"), "llama"))


@pytest.fixture
def limit_memory(tmp_path, monkeypatch):
    """A function that sets the memory limit of this process's cgroup, in bytes."""
    (tmp_path / "cgroup").write_text("0::/job\n")
    (tmp_path / "job").mkdir()
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "_PROCESS_CGROUPS_PATH", tmp_path / "cgroup")
    return lambda limit: (tmp_path / "job/memory.max").write_text(f"{limit}\n")


# ALBERT shares one layer, MobileBERT's head does not call its output layer, and padding changes FNet.
@pytest.mark.parametrize("model_type", ["modernbert", "albert", "mobilebert", "fnet"])
def test_masked_model_matches_its_forward_pass(tmp_path, model_type):
    model = AutoModelForMaskedLM.from_pretrained(tiny_models.make_masked(tmp_path, model_type))
    with torch.no_grad():
        expected = [
            model(torch.tensor([ids])).logits[0, position].log_softmax(0)[target].item() / math.log(2)
            for ids, position, target, _ in QUERIES
        ]
    actual = Engine(find_checkpoint(str(tmp_path)), "cpu").run_inference(QUERIES, 3)["log_p"]
    assert actual.tolist() == pytest.approx(expected, abs=1e-4)


def test_only_queried_positions_reach_the_head(modernbert):
    engine, row_counts = Engine(modernbert, "cpu"), []
    engine._backend._model.head.dense.register_forward_hook(
        lambda _, __, x: row_counts.append(x[..., 0].numel())
    )
    engine.run_inference(QUERIES, 3)
    assert sum(row_counts) == len(QUERIES)


def test_layers_after_the_last_attention_are_query_only(modernbert):
    expected = [f"model.layers.1.{name}" for name in ("mlp.Wo", "mlp.Wi", "attn.Wo")]
    assert prepare_model(modernbert).backend_options["query_only_layers"] == expected


def test_backend_that_differs_from_forward_pass_is_rejected(modernbert, monkeypatch, empty_cache):
    original = TransformersBackend.compute_head_inputs
    monkeypatch.setattr(TransformersBackend, "compute_head_inputs", lambda *args: original(*args).flip(0))
    with pytest.raises(ClozeitError, match="does not predict each token through one output head"):
        find_checkpoint(modernbert.directory)


@pytest.mark.parametrize(
    "open_model",
    [
        lambda checkpoint: check_model_offline(checkpoint.directory, None),
        lambda checkpoint: Engine(checkpoint, "cpu"),
    ],
)
def test_oversized_model_is_rejected_before_loading(causal_directory, limit_memory, monkeypatch, open_model):
    checkpoint = find_checkpoint(causal_directory)
    limit_memory(900_000_000)
    monkeypatch.setattr(AutoModelForCausalLM, "from_pretrained", None)
    with pytest.raises(ClozeitError, match=r"but 0\.9 GB are available"):
        open_model(checkpoint)


def test_suggested_dtype_makes_model_fit(causal_directory, limit_memory):
    checkpoint = find_checkpoint(causal_directory)
    limit_memory(OVERHEAD_BYTES + 3 * prepare_model(checkpoint).parameter_count)
    with pytest.raises(ClozeitError, match="set `dtype: bfloat16`"):
        Engine(checkpoint, "cpu")
    assert Engine(find_checkpoint(causal_directory, dtype="bfloat16"), "cpu").placement.dtype == "bfloat16"


def test_cpu_reference_of_oversized_model_reads_weights_from_disk(causal_directory, monkeypatch, empty_cache):
    monkeypatch.setattr(placement, "get_memory_limit_bytes", lambda: 200_000)
    engine = Engine(find_checkpoint(causal_directory), "cpu")
    expected, actual = engine._run_self_test(), engine._load_cpu_reference()
    assert any(weight.is_meta for weight in engine._backend._model.parameters())
    assert actual["log_p"] == pytest.approx(expected["log_p"], abs=1e-4)


@pytest.mark.parametrize("family", ["mistral", "albert"])
def test_sentencepiece_file_is_converted(tmp_path, family):
    directory = tiny_models.make_sentencepiece_only(tmp_path, family)
    tokenizer = load_tokenizer(find_checkpoint(str(directory)))
    expected = AutoTokenizer.from_pretrained(directory)("la neve scende", add_special_tokens=False).input_ids
    assert tokenizer.encode("la neve scende")[0] == expected


# Frames that fill several trees, a query that is too long for one, a prefix of it, and one of the full depth.
CAUSAL_QUERIES = [
    *(
        Query((2, frame, word, word + 1, 7)[: position + 1], position, 20)
        for frame in (5, 6)
        for word in range(10, 50)
        for position in (2, 4)
    ),
    Query(tuple(range(2, 42)), 39, 21),
    Query(tuple(range(2, 12)), 9, 22),
    Query(tuple(range(3, 15)), 11, 23),
]


# A tree's mask would replace Mistral's window. MPT's attention bias ignores position ids.
@pytest.mark.parametrize(
    ("model_type", "settings", "allows_trees"),
    [("llama", {}, True), ("mistral", {"sliding_window": 10}, False), ("mpt", {}, False)],
)
def test_causal_model_matches_its_forward_pass(tmp_path, model_type, settings, allows_trees):
    model = AutoModelForCausalLM.from_pretrained(tiny_models.make_causal(tmp_path, model_type, **settings))
    with torch.no_grad():
        expected = [
            model(torch.tensor([ids])).logits[0, position].log_softmax(0)[target].item() / math.log(2)
            for ids, position, target, _ in CAUSAL_QUERIES
        ]
    checkpoint = find_checkpoint(str(tmp_path))
    actual = Engine(checkpoint, "cpu").run_inference(CAUSAL_QUERIES, 3)["log_p"]
    assert actual.tolist() == pytest.approx(expected, abs=1e-4)
    assert prepare_model(checkpoint).backend_options == {"allows_prefix_trees": allows_trees}


def test_causal_model_reads_a_shared_prefix_once(causal_directory):
    engine, token_counts = Engine(find_checkpoint(causal_directory), "cpu"), []
    engine._backend._model.get_input_embeddings().register_forward_pre_hook(
        lambda _, inputs: token_counts.append(inputs[0].numel())
    )
    engine.run_inference([Query((2, 5, 6, word), 3) for word in range(10, 30)], 3)
    assert token_counts == [3 + 20]
