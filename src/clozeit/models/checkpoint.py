"""Resolution of an entry of ``models`` to local files, with its fallback and its model-choices file."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from clozeit.config.schema import ModelEntry
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import resolve_local_path, write_atomically, write_json
from clozeit.models import hub, model_files, tensors
from clozeit.models.architectures import (
    detect_model_kind,
    is_optimized_architecture,
    is_saved_for_other_task,
    validate_architecture,
)
from clozeit.models.errors import ModelEntryError
from clozeit.models.known_answer import run_known_answer_test
from clozeit.models.prepared import prepare_model
from clozeit.models.queries import ENCODER, FLOAT32, Checkpoint

_HUB_NAME_PATTERN = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_NOT_CACHED_STATUS = "is not on this computer, so it was not checked. The run asks huggingface.co for it"


def find_checkpoint(name: str, revision: str | None = None, dtype: str = FLOAT32) -> Checkpoint:
    """Return the validated checkpoint ``name`` in ``dtype``: a directory, or a hub model at ``revision``."""
    checkpoint = replace(_locate_checkpoint(name, revision), dtype=dtype)
    checkpoint = replace(checkpoint, kind=prepare_model(checkpoint).kind)
    return replace(checkpoint, known_answer=run_known_answer_test(replace(checkpoint, dtype=FLOAT32)))


def _locate_checkpoint(name: str, revision: str | None) -> Checkpoint:
    local_directory = _find_local_directory(name)
    directory = local_directory or _require_complete(hub.fetch_snapshot(name, revision), name)
    commit = None if local_directory else directory.name
    fingerprint = model_files.compute_model_fingerprint(directory)
    return Checkpoint(name, commit, str(directory), fingerprint, asked=name, asked_revision=revision)


def find_encoder(name: str, revision: str | None = None) -> Checkpoint:
    """Return the validated sentence encoder ``name`` at ``revision``, as ``find_checkpoint`` does."""
    with _rewrite_encoder_errors():
        checkpoint = replace(_locate_checkpoint(name, revision), kind=ENCODER)
        _validate_encoder_architecture(Path(checkpoint.directory), name)
        prepare_model(checkpoint)
    return checkpoint


def check_encoder_offline(name: str, revision: str | None) -> str:
    """Check the sentence encoder ``name`` at ``revision``, as ``check_model_offline`` does."""
    with _rewrite_encoder_errors():
        if not (directory := _find_local_directory(name) or hub.find_cached_snapshot(name, revision)):
            return _NOT_CACHED_STATUS
        _validate_encoder_architecture(directory, name)
    return "is an encoder that clozeit can run, by its config. The run checks its weights"


@contextmanager
def _rewrite_encoder_errors() -> Iterator[None]:
    """Reword a ``ClozeitError`` so that it refers to the config key ``semantic_model``."""
    try:
        yield
    except ClozeitError as error:
        diagnostics = error.diagnostics
        if isinstance(error, ModelEntryError):
            diagnostics = (error.build_diagnostic("semantic_model"),)
        message = " ".join(map(str, diagnostics)).removesuffix(".")
        hint = "without `semantic_model`, semantic similarity uses only WordNet and spaCy's vectors"
        raise ClozeitError(Diagnostic(message, hint=hint)) from None


def _validate_encoder_architecture(directory: Path, name: str) -> None:
    if not is_optimized_architecture(model_files.read_settings(directory / "config.json")):
        message = f"The model {name} is not built on BERT, RoBERTa, XLM-R or CamemBERT"
        hint = "under `semantic_model`, name a sentence encoder with one of these architectures"
        raise ClozeitError(Diagnostic(message, hint=hint))


def check_model_offline(name: str, revision: str | None, dtype: str = FLOAT32) -> str:
    """Check the model ``name`` at ``revision``, in ``dtype``, without a network request or loading it.

    Returns:
        The model's status, as a predicate that completes "The model NAME ...".

    Raises:
        ClozeitError: If the model cannot run.
    """
    local_directory = _find_local_directory(name)
    if not (directory := local_directory or hub.find_cached_snapshot(name, revision)):
        return _NOT_CACHED_STATUS
    try:
        config = model_files.read_settings(directory / "config.json")
    except ClozeitError:
        if local_directory:
            raise
        return _NOT_CACHED_STATUS  # the run downloads a damaged file again
    validate_architecture(config, name, dtype)
    is_verified = local_directory or hub.has_verification_marker(name, directory)
    if (
        is_verified
        and is_optimized_architecture(config)
        and (stored_weights := tensors.map_checkpoint_weights(directory)) is not None
    ):
        tensors.validate_weights(tensors.normalize_weight_names(stored_weights, config), config, name)
        return "is on this computer, and has all the weights of a masked language model"
    if is_saved_for_other_task(config):
        return "may not run: it was saved for another task, and probably lacks the weights that predict words"
    return f"is a {detect_model_kind(config)} language model, by its config. The run checks its weights"


def _find_local_directory(name: str) -> Path | None:
    if (directory := resolve_local_path(name).absolute()).is_dir():
        return _require_complete(directory, name)
    if not _HUB_NAME_PATTERN.fullmatch(name) or "--" in name or ".." in name:
        message = (
            f'The model "{name}" is neither a directory nor a name on huggingface.co, such as '
            "FacebookAI/xlm-roberta-base"
        )
        raise ModelEntryError(Diagnostic(message, hint="correct it under `{key}`"))
    return None


def _require_complete(directory: Path, name: str) -> Path:
    model_files.validate_not_lfs_pointers(model_files.list_model_files(directory))
    if missing_files := model_files.list_missing_files(directory):
        message = f"The model {name} has no {' and no '.join(missing_files)}"
        raise ModelEntryError(Diagnostic(message, hint="name a complete language model under `{key}`"))
    return directory


def resolve_model_entry(entry: ModelEntry, choices_path: Path) -> Checkpoint:
    """Return the checkpoint that runs for ``entry``.

    The file ``choices_path`` records a fallback or the commit of an unpinned model. It applies until it is
    deleted or ``entry`` changes.
    """
    if choice := read_model_choice(entry, choices_path):
        checkpoint = find_checkpoint(choice["name"], choice["revision"], entry.dtype)
        reason = choice["reason"]
    else:
        checkpoint, reason = _find_with_fallback(entry)
        choice = {"name": checkpoint.name, "revision": checkpoint.revision, "reason": reason}
        with write_atomically(choices_path) as temporary_path:
            write_json(temporary_path, {"entry": entry.dump_identity(), **choice})
    if reason:
        print(
            f"FALLBACK: {reason}, so {checkpoint.name} runs in its place. "
            f"To try again, delete {choices_path}.",
            file=sys.stderr,
        )
    return replace(
        checkpoint, asked=entry.name, asked_revision=entry.revision, fallback=bool(reason), reason=reason
    )


def _find_with_fallback(entry: ModelEntry) -> tuple[Checkpoint, str]:
    """Return the checkpoint for ``entry``, and the reason for a fallback (empty if there was none)."""
    try:
        return find_checkpoint(entry.name, entry.revision, entry.dtype), ""
    except hub.ModelUnavailableError as unavailable:
        if entry.fallback is None:
            raise
        try:
            return find_checkpoint(
                entry.fallback.name, entry.fallback.revision, entry.dtype
            ), unavailable.reason
        except ClozeitError as error:
            summary = Diagnostic(f"{unavailable.reason}, and its fallback failed too")
            raise ClozeitError(summary, *error.diagnostics) from None


def read_model_choice(entry: ModelEntry, choices_path: Path) -> dict[str, Any]:
    """Return the name, revision and fallback reason that ``choices_path`` records for ``entry``.

    The dictionary is empty if ``entry`` has not been resolved yet.
    """
    requested_entry = entry.dump_identity()
    try:
        choice = model_files.read_settings(choices_path)
    except ClozeitError:
        choice = {"entry": requested_entry}  # reported as damaged below
    if choice.get("entry") != requested_entry:
        return {}
    if not {"name", "revision", "reason"} <= choice.keys():  # resolving again could silently change the model
        hint = "delete it, and the study resolves its model again"
        raise ClozeitError(Diagnostic(f"{choices_path} is damaged", hint=hint))
    return choice
