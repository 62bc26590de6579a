"""Downloads and the fallback, with the real client against a loopback server."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_download

from clozeit.config.schema import ModelEntry, ModelName
from clozeit.core.errors import ClozeitError
from clozeit.models import known_answer
from clozeit.models.checkpoint import check_model_offline, find_checkpoint, resolve_model_entry
from clozeit.models.tokenizer_loading import load_tokenizer
from support.loopback_hub import COMMIT_HASH, MockHub, serve_hub

pytestmark = pytest.mark.usefixtures("empty_cache")
ENTRY = ModelEntry(name="it/first", fallback=ModelName(name="it/second", revision=COMMIT_HASH))


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """A loopback hub. The client uses its default transport, Xet, unless a test requests ``route``."""
    with serve_hub(MockHub({"it/second": tiny["xlmr"].directory})) as hub:
        settings = {
            "ENDPOINT": hub.address,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_XET": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
        monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's retries
        yield hub


@pytest.fixture(params=["xet", "http", "http with no links"])
def route(request, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", request.param != "xet")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS", "no links" in request.param)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS_WARNING", True)
    return request.param


@pytest.fixture
def choices_path(tmp_path):
    return tmp_path / "study" / "choice.json"


def test_downloaded_model_needs_no_further_request(hub, route, tiny, choices_path):
    hub.models["it/first"] = tiny["uncased"].directory
    first = resolve_model_entry(ENTRY, choices_path)
    assert (first.name, first.revision, first.fallback) == ("it/first", COMMIT_HASH, False)
    assert first.fingerprint == tiny["uncased"].fingerprint
    assert (route.split()[0], "pytorch_model.bin") in hub.downloads
    assert len(hub.downloads) == len(set(hub.downloads)) == 4
    hub.models["it/first"], hub.requests = 403, []
    assert resolve_model_entry(ENTRY, choices_path) == first
    choices_path.unlink()
    assert resolve_model_entry(ENTRY, choices_path) == first
    assert hub.requests == []


@pytest.mark.parametrize("status", [401, 403, 404])
def test_fallback_persists_until_choice_file_is_deleted(hub, tiny, choices_path, capsys, status):
    hub.models["it/first"] = status
    actual = resolve_model_entry(ENTRY, choices_path)
    assert (actual.name, actual.asked, actual.fallback) == ("it/second", "it/first", True)
    assert str(status) in actual.reason
    assert "FALLBACK" in capsys.readouterr().err
    hub.models["it/first"], hub.requests = tiny["bert"].directory, []
    assert resolve_model_entry(ENTRY, choices_path) == actual
    assert hub.requests == []
    choices_path.unlink()
    assert resolve_model_entry(ENTRY, choices_path).name == "it/first"


@pytest.mark.parametrize("status", [429, 500, 503, None])
def test_network_error_does_not_fall_back(hub, choices_path, status):
    hub.models["it/first"] = status
    with pytest.raises(ClozeitError, match=r"it/first.*check the network"):
        resolve_model_entry(ENTRY, choices_path)
    assert not choices_path.exists()


def test_unavailable_model_without_fallback_ignores_earlier_choice(hub, choices_path):
    resolve_model_entry(ENTRY, choices_path)
    with pytest.raises(ClozeitError, match=r"it/first is unavailable.*404.*spelling"):
        resolve_model_entry(ModelEntry(name="it/first"), choices_path)


def test_mistyped_directory_does_not_fall_back(hub, choices_path):
    with pytest.raises(ClozeitError, match="neither a directory nor a name"):
        resolve_model_entry(ENTRY.model_copy(update={"name": "./modelli/mio"}), choices_path)


def test_damaged_choice_file_is_an_error(hub, choices_path):
    resolve_model_entry(ENTRY, choices_path)
    choices_path.write_text("{")
    with pytest.raises(ClozeitError, match="delete it"):
        resolve_model_entry(ENTRY, choices_path)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
@pytest.mark.parametrize("status", [401, 403, 404])
def test_denied_file_of_listed_model_is_a_network_error(hub, tiny, choices_path, file, status):
    hub.models["it/first"], hub.error_responses = tiny["bert"].directory, {file: (status, {})}
    with pytest.raises(ClozeitError, match=f"it/first.*{status}.*check the network"):
        resolve_model_entry(ENTRY, choices_path)
    hub.error_responses = {}
    assert resolve_model_entry(ENTRY, choices_path).name == "it/first"


@pytest.mark.parametrize(
    "file_errors", [{"config.json": (403, {})}, {"model.safetensors": (401, {"X-Error-Code": "GatedRepo"})}]
)
def test_gated_model_falls_back(hub, tiny, choices_path, file_errors):
    find_checkpoint("it/second", COMMIT_HASH)
    hub.models["it/first"], hub.gated, hub.error_responses = tiny["bert"].directory, True, file_errors
    assert resolve_model_entry(ENTRY, choices_path).fallback


@pytest.mark.parametrize("status", [429, 503])
def test_transient_error_is_retried(hub, route, tiny, status):
    hub.transient_status = status
    assert find_checkpoint("it/second").fingerprint == tiny["xlmr"].fingerprint


def test_gated_model_hint_omits_login_for_authenticated_user(hub, tiny, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "mine")
    hub.valid_token = "mine"
    hub.gated = True
    hub.error_responses = {"config.json": (403, {"X-Error-Code": "GatedRepo"})}
    with pytest.raises(
        ClozeitError, match=r"accept its terms at https://huggingface\.co/it/second"
    ) as raised:
        find_checkpoint("it/second")
    assert "log in" not in str(raised.value)
    hub.error_responses = {}
    assert find_checkpoint("it/second").fingerprint == tiny["xlmr"].fingerprint


def test_gated_model_hint_includes_login_for_anonymous_user(hub):
    hub.gated, hub.error_responses = True, {"config.json": (401, {"X-Error-Code": "GatedRepo"})}
    with pytest.raises(ClozeitError, match=r"accept its terms.*log in"):
        find_checkpoint("it/second")


def test_mistyped_revision_does_not_fall_back(hub, tiny, choices_path):
    hub.models["it/first"] = tiny["bert"].directory
    with pytest.raises(ClozeitError, match="has no revision v2"):
        resolve_model_entry(ENTRY.model_copy(update={"revision": "v2"}), choices_path)


def test_expired_token_does_not_block_public_model(hub, tiny, choices_path, monkeypatch):
    hub.models["it/first"] = tiny["bert"].directory
    monkeypatch.setenv("HF_TOKEN", "expired")
    assert resolve_model_entry(ENTRY, choices_path).name == "it/first"


def zero_last_bytes(body):
    return body[:-100] + bytes(100)


@pytest.mark.parametrize("corrupt", [lambda body: body[:-100], zero_last_bytes])
def test_corrupt_download_is_rejected_until_downloaded_again(hub, route, tiny, choices_path, corrupt):
    hub.corrupt_weights = corrupt
    for response in (tiny["bert"].directory, None):
        hub.models["it/first"] = response
        with pytest.raises(ClozeitError, match=r"[Rr]un again"):
            resolve_model_entry(ENTRY, choices_path)
    hub.models["it/first"], hub.corrupt_weights = tiny["bert"].directory, None
    assert resolve_model_entry(ENTRY, choices_path).fingerprint == tiny["bert"].fingerprint


@pytest.mark.parametrize("checksums", [True, False])
@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_damaged_cached_file_is_rejected_until_hub_is_reachable(hub, route, tiny, name, checksums):
    hub.sends_checksums = checksums
    path = Path(find_checkpoint("it/second").directory, name)
    path.chmod(0o644)
    path.write_bytes(zero_last_bytes(path.read_bytes()))
    hub.models["it/second"] = None
    with pytest.raises(ClozeitError, match=r"(?s)is damaged.*check the network"):
        find_checkpoint("it/second")
    hub.models["it/second"] = tiny["xlmr"].directory
    assert find_checkpoint("it/second").fingerprint == tiny["xlmr"].fingerprint


def test_externally_downloaded_model_is_not_downloaded_again(hub, route, tiny):
    for path in Path(tiny["xlmr"].directory).iterdir():
        hf_hub_download("it/second", path.name)
    hub.models["it/second"], hub.downloads = None, []
    if "no links" in route:
        with pytest.raises(ClozeitError, match="cannot be checked without the hub"):
            find_checkpoint("it/second")
    else:
        assert find_checkpoint("it/second").fingerprint == tiny["xlmr"].fingerprint
    hub.models["it/second"] = tiny["xlmr"].directory
    assert find_checkpoint("it/second").fingerprint == tiny["xlmr"].fingerprint
    assert hub.downloads == []


def test_offline_model_loads_without_writable_marker_directory(hub, empty_cache, monkeypatch):
    empty_cache.mkdir()
    (empty_cache / "receipts").touch()
    expected = find_checkpoint("it/second")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert find_checkpoint("it/second") == expected


def test_offline_mode_is_named_in_error(hub, choices_path, monkeypatch):
    find_checkpoint("it/second")  # a cached fallback must not be used
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ClozeitError, match="HF_HUB_OFFLINE"):
        resolve_model_entry(ENTRY, choices_path)


def test_partial_external_download_is_completed(hub, tiny):
    hub.models["it/first"] = tiny["uncased"].directory
    for name in ("config.json", "pytorch_model.bin", "sentencepiece.bpe.model"):
        hf_hub_download("it/first", name)
    assert find_checkpoint("it/first").fingerprint == tiny["uncased"].fingerprint  # with its do_lower_case


@pytest.fixture
def oversized_model(hub, tiny, tmp_path):
    directory = hub.models["it/first"] = shutil.copytree(tiny["bert"].directory, tmp_path / "gpt")
    (directory / "config.json").write_text(
        '{"model_type": "llama", "num_hidden_layers": 2, "vocab_size": 10000000000}'
    )
    return "it/first"


def test_oversized_model_is_rejected_before_weights_download(hub, oversized_model):
    with pytest.raises(ClozeitError, match="GB of memory"):
        find_checkpoint(oversized_model)
    assert hub.downloads == [("http", "config.json")]


def test_offline_check_uses_only_cached_files(hub, oversized_model):
    assert "not checked" in check_model_offline(oversized_model, None)
    find_checkpoint("it/second")
    with pytest.raises(ClozeitError, match="GB of memory"):
        find_checkpoint(oversized_model)
    hub.requests = []
    with pytest.raises(ClozeitError, match="GB of memory"):
        check_model_offline(oversized_model, None)
    assert "has all the weights" in check_model_offline("it/second", None)
    assert hub.requests == []


def test_unpinned_name_uses_only_cached_revision_offline(hub):
    pinned = find_checkpoint("it/second", COMMIT_HASH)
    hub.models["it/second"] = None
    assert find_checkpoint("it/second").directory == pinned.directory
    with pytest.raises(ClozeitError, match="check the network"):
        find_checkpoint("it/second", "b" * 40)


UMBERTO = "Musixmatch/umberto-commoncrawl-cased-v1"


def test_wrong_umberto_token_ids_do_not_fall_back(hub, tiny, choices_path):
    hub.models[UMBERTO] = tiny["umberto"].directory
    with pytest.raises(ClozeitError, match='"considerato" should be token 5032'):
        resolve_model_entry(ENTRY.model_copy(update={"name": UMBERTO}), choices_path)


@pytest.mark.parametrize(("shift", "outcome"), [(0.02, "passed"), (0.04, "differs")])
def test_known_answer_probabilities_are_compared(hub, tiny, reference, monkeypatch, capsys, shift, outcome):
    tokenizer = load_tokenizer(tiny["umberto"])
    left, right = (tokenizer.encode(part)[0] for part in ("Umberto Eco è", "un grande scrittore"))
    probabilities = 2 ** reference(tiny["umberto"].directory)(
        [5, *left, tokenizer.mask_token_id, *right, 6], 1 + len(left)
    )
    expected_candidates = {
        f"word{i}": (int(i), probabilities[i] + shift) for i in np.argsort(-probabilities)[:5]
    }
    expected_candidates["unstated"] = (int(probabilities.argmin()), None)
    monkeypatch.setitem(known_answer.EXPECTED_CANDIDATES, "umberto-commoncrawl-cased-v1", expected_candidates)
    monkeypatch.setattr(
        type(tokenizer), "encode_words", lambda _, words: [[expected_candidates[word][0]] for word in words]
    )
    hub.models[UMBERTO] = tiny["umberto"].directory
    assert find_checkpoint(UMBERTO).known_answer.startswith(outcome)
    assert ("WARNING" in capsys.readouterr().err) == (outcome == "differs")
