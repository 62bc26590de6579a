"""Inference for a list of queries: the loaded backend, its rounds, and recovery from errors."""

import gc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import torch
from tqdm import tqdm

from clozeit.core.artifact_cache import get_or_build_artifact
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.models import devices, self_test
from clozeit.models.architectures import is_optimized_architecture
from clozeit.models.backends import head
from clozeit.models.backends.optimized import OptimizedBackend
from clozeit.models.batching import iter_rounds, split_into_batches
from clozeit.models.errors import ModelEntryError, OutOfMemoryError
from clozeit.models.machine import count_available_cores, get_memory_limit_bytes
from clozeit.models.memory import raise_if_too_large
from clozeit.models.model_files import assert_unchanged
from clozeit.models.placement import Placement, place_cpu_reference
from clozeit.models.prepared import prepare_model
from clozeit.models.queries import (
    CAUSAL,
    ENCODER,
    FLOAT32,
    Checkpoint,
    Query,
    VocabularyFilter,
    build_prediction_dtype,
    group_into_passes,
)
from clozeit.models.tokenizer_loading import load_tokenizer, load_word_boundary_mask

if TYPE_CHECKING:
    from clozeit.models.backends.transformers_backend import TransformersBackend

_ENCODER_BATCH_TOKENS = 384  # a larger batch is no faster, and each thread retains its memory
_LARGE_PARAMETER_COUNT = 10**8
Result = TypeVar("Result")


class _NonFiniteOutputError(ClozeitError):
    """The output has NaN or infinity. The weights are the cause, unless the CPU's output is finite."""


class Engine:
    """Runs a checkpoint on a device. Any device but the CPU must first pass the self-test."""

    def __init__(self, checkpoint: Checkpoint, device: str = "auto", threads: int | None = None) -> None:
        self._checkpoint, self._prepared = checkpoint, prepare_model(checkpoint)
        self._threads = max(1, min(threads or torch.get_num_threads(), count_available_cores()))
        self.placement = Placement(torch.device("cpu"), checkpoint.dtype)
        selected = devices.choose_device(device)
        if selected.type != "cpu" and (failure_reason := self._try_device(selected)):
            selected = devices.select_fallback_device(str(selected), device, failure_reason)
        if selected.type == "cpu":
            self._load_backend(Placement(selected, checkpoint.dtype))
        self.device = devices.get_device_name(self.placement.device)

    def _try_device(self, device: torch.device) -> str:
        """Load the fastest placement on ``device`` that passes the self-test, or return why none does."""
        try:
            with self._configure_torch():
                parameter_count, dtype = self._prepared.parameter_count, self._checkpoint.dtype
                placements = devices.list_placements(device, parameter_count, dtype)
        except devices.DeviceError as error:
            return str(error)
        except (RuntimeError, OutOfMemoryError) as error:
            return devices.describe_device_error(error)
        expected = self._load_cpu_reference()
        for placement in placements:
            if not (failure_reason := self._try_placement(placement, expected)):
                break
        return failure_reason

    def _load_cpu_reference(self) -> np.ndarray:
        """Return the CPU's predictions for the self-test, which are computed once for a model."""

        def write_predictions(directory: Path) -> None:
            self._load_backend(place_cpu_reference(self._prepared.parameter_count))
            np.save(directory / "predictions.npy", self._run_self_test())
            assert_unchanged(self._checkpoint)

        directory = get_or_build_artifact(f"self-tests/{self._checkpoint.fingerprint}", write_predictions)
        return np.load(directory / "predictions.npy")

    def _run_self_test(self) -> np.ndarray:
        return self_test.run_self_test(load_tokenizer(self._checkpoint), self.run_inference)

    def _try_placement(self, placement: Placement, expected: np.ndarray) -> str:
        try:
            self._load_backend(placement)
            return self_test.describe_mismatch(self._run_self_test(), expected, placement)
        except _NonFiniteOutputError:
            return "computes wrongly: its output is not finite"
        except OutOfMemoryError:
            return f"has too little memory for {self._checkpoint.name}"
        except ModelEntryError as error:  # the CPU has loaded the model, so the device is the cause
            return devices.describe_device_error(error.__context__ or error)
        except RuntimeError as error:  # torch lists a card that is too old for its build, and fails here
            return devices.describe_device_error(error)

    def _load_backend(self, placement: Placement) -> None:
        # Two copies of a large model may not fit in memory, and a transformers model has reference cycles.
        if vars(self).pop("_backend", None) and self._prepared.parameter_count > _LARGE_PARAMETER_COUNT:
            gc.collect()
        self.placement, prepared = placement, self._prepared
        self._backend: OptimizedBackend | TransformersBackend
        with self._configure_torch():
            if (
                is_optimized_architecture(prepared.config)
                and placement.dtype == FLOAT32
                and not placement.max_memory
            ):
                self._backend = OptimizedBackend(prepared, placement)
            else:
                from clozeit.models.backends import transformers_backend
                from clozeit.models.transformers_loading import load_transformers_model

                if placement.is_cpu and not placement.max_memory:  # a job may have less than `check` saw
                    raise_if_too_large(
                        self._checkpoint.name,
                        prepared.parameter_count,
                        placement.dtype,
                        get_memory_limit_bytes(),
                    )
                model = load_transformers_model(
                    prepared.source_directory, prepared.kind, self._checkpoint.name, placement
                )
                self._backend = transformers_backend.TransformersBackend(
                    model, prepared.kind, placement, **prepared.backend_options
                )
            if prepared.kind != ENCODER:  # which predicts no token
                boundaries = torch.from_numpy(load_word_boundary_mask(self._checkpoint))
                self._vocabulary = head.Vocabulary(boundaries.float().to(placement.device), None)
        self.layer_count, self._max_batch_tokens = self._backend.layer_count, placement.limits.batch_tokens

    @contextmanager
    def _configure_torch(self) -> Iterator[None]:
        """Set the thread count and full fp32 precision, and restore the caller's settings afterwards."""
        threads = torch.get_num_threads()
        matmul_backends = (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul)
        precisions = [matmul.fp32_precision for matmul in matmul_backends]
        try:
            torch.set_num_threads(self._threads)
            for matmul in matmul_backends:
                matmul.fp32_precision = "ieee"
            with torch.inference_mode(), torch.autocast(self.placement.device.type, enabled=False):
                yield
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
            message = f"{self._checkpoint.name} does not fit in the memory of the {self.placement.device}"
            hint = (
                "close other programs, shorten `before` and `after`, or choose another device, "
                "`dtype: bfloat16` or a smaller model"
            )
            raise OutOfMemoryError(Diagnostic(message, hint=hint), self.placement.is_cpu) from None
        finally:
            torch.set_num_threads(threads)
            for matmul, precision in zip(matmul_backends, precisions, strict=True):
                matmul.fp32_precision = precision

    def run_inference(
        self,
        queries: Sequence[Query],
        top_k: int,
        on_round: Callable[[list[int], np.ndarray], None] | None = None,
    ) -> np.ndarray:
        """Return a prediction with ``top_k`` candidates for each of ``queries``.

        ``on_round`` is called after each round with the indices of its queries and their predictions.
        """

        def predict_round(indices: list[int], rows: torch.Tensor) -> np.ndarray:
            summaries = self._run_within_memory(
                lambda chunk: self._summarize(rows[chunk], [queries[i] for i in indices[chunk]], top_k),
                len(indices),
                self._backend.max_head_rows,
            )
            round_predictions = head.build_predictions(torch.cat(summaries), top_k)
            self._require_finite(round_predictions["log_p"] + round_predictions["entropy"])
            return round_predictions

        predictions = np.empty(len(queries), build_prediction_dtype(top_k))
        for indices, round_predictions in self._map_rounds(predict_round, queries, self._checkpoint.name):
            predictions[indices] = round_predictions
            if on_round:
                on_round(indices, round_predictions)
        return predictions

    def _summarize(self, rows: torch.Tensor, queries: Sequence[Query], top_k: int) -> torch.Tensor:
        target_token_ids, filters = self.placement.copy_to_device(
            np.array([(query.target_token_id, query.vocabulary_filter) for query in queries]).T.copy()
        )
        is_filtered = any(query.vocabulary_filter != VocabularyFilter.ALL for query in queries)
        if is_filtered and self._vocabulary.filter_masks is None:
            filter_masks = torch.from_numpy(load_tokenizer(self._checkpoint).vocabulary_masks)
            self._vocabulary = self._vocabulary._replace(filter_masks=filter_masks.to(self.placement.device))
        return head.summarize_logits(
            self._backend.compute_logits(rows, target_token_ids),
            target_token_ids,
            filters,
            self._vocabulary if is_filtered else self._vocabulary._replace(filter_masks=None),
            top_k,
            skip_rows=self.placement.is_cpu,
        )

    def compute_mean_probabilities(
        self, queries: Sequence[Query], groups: Sequence[int], label: str
    ) -> np.ndarray:
        """Return each token's mean probability over each group of ``queries``: groups x tokens.

        ``groups`` has the group index of each query, and ``label`` names the progress bar.
        """
        membership = torch.nn.functional.one_hot(torch.tensor(groups)).float()
        weights = (membership / membership.sum(0).clamp(min=1)).to(self.placement.device)
        vocab_size = self._prepared.vocab_size

        def sum_round(indices: list[int], rows: torch.Tensor) -> np.ndarray:
            round_weights = weights[self.placement.copy_to_device(indices)]
            sums = weights.new_zeros((weights.shape[1], vocab_size))

            def add_chunk(chunk: slice) -> None:
                dummy_targets = self.placement.copy_to_device([0] * len(indices[chunk]))
                logits = torch.cat(list(self._backend.compute_logits(rows[chunk], dummy_targets).blocks), 1)
                sums.addmm_(round_weights[chunk].T, logits.softmax(1))

            self._run_within_memory(add_chunk, len(indices), self.placement.limits.logit_count // vocab_size)
            return self._require_finite(sums.cpu().numpy())

        means = np.zeros((weights.shape[1], vocab_size), np.float32)
        for _, sums in self._map_rounds(sum_round, queries, label):
            means += sums
        return means

    def _map_rounds(
        self, reduce_round: Callable[[list[int], torch.Tensor], Result], queries: Sequence[Query], label: str
    ) -> Iterator[tuple[list[int], Result]]:
        """Yield each round's query indices, and ``reduce_round`` of them and their inputs to the head."""
        if self._prepared.kind == CAUSAL:
            queries = list(map(load_tokenizer(self._checkpoint).truncate_to_window, queries))

        def run_round(batches: list[list[int]], indices: list[int]) -> Result:
            rows = []
            for batch in batches:
                batch_queries = [queries[index] for index in batch]
                rows += self._run_on_batch(self._backend.compute_head_inputs, batch_queries)
                progress_bar.update(len(batch))
            return reduce_round(indices, torch.cat(rows))

        with tqdm(total=len(queries), desc=label, unit=" queries", delay=1, mininterval=1) as progress_bar:
            for batches in iter_rounds(queries, self._prepared.kind, self._max_batch_tokens):
                indices = [index for batch in batches for index in batch]
                yield indices, self._run_without_overflow(partial(run_round, batches, indices))

    def count_input_tokens(self, queries: Sequence[Query]) -> np.ndarray:
        """Return the input tokens that each of ``queries`` adds. Run time is proportional to their sum."""
        token_counts = np.zeros(len(queries))
        for first, *_ in group_into_passes(queries, self._prepared.kind):
            token_counts[first] = len(queries[first].ids)
        return token_counts

    def compute_hidden_states(self, sequences: Sequence[tuple[int, ...]], depth: int) -> Iterator[np.ndarray]:
        """Yield the hidden states of each of ``sequences`` after ``depth`` layers: tokens x width."""

        def run_batch(batch: list[int]) -> np.ndarray:
            compute_states = partial(self._backend.compute_hidden_states, depth=depth)
            states = self._run_on_batch(compute_states, [sequences[index] for index in batch])
            return self._require_finite(torch.cat(states).cpu().numpy())

        lengths = [len(sequence) for sequence in sequences]
        for batch in split_into_batches(range(len(sequences)), lengths, self._max_batch_tokens):
            states = self._run_without_overflow(partial(run_batch, batch))
            yield from np.split(states, np.cumsum([lengths[index] for index in batch])[:-1])

    def compute_mean_states(self, sequences: Sequence[tuple[int, ...]]) -> np.ndarray:
        """Return an encoder's last hidden states, averaged over each of ``sequences``: sequences x width.

        Each thread takes whole batches. An encoder's matrices are too small for threads to share well.
        """
        lengths = [len(sequence) for sequence in sequences]

        def run_batch(batch: list[int]) -> np.ndarray:
            with torch.inference_mode():
                states = self._backend.compute_hidden_states([sequences[i] for i in batch], self.layer_count)
            batch_lengths = np.array([lengths[index] for index in batch])
            sums = np.add.reduceat(states.numpy(), batch_lengths.cumsum() - batch_lengths)
            return sums / batch_lengths[:, None].astype(sums.dtype)

        batches = split_into_batches(range(len(sequences)), lengths, _ENCODER_BATCH_TOKENS)
        executor = ThreadPoolExecutor(self._threads, initializer=torch.set_num_threads, initargs=(1,))
        with self._configure_torch(), executor:
            return self._require_finite(np.concatenate(list(executor.map(run_batch, batches))))

    def _require_finite(self, values: np.ndarray) -> np.ndarray:
        if np.isfinite(values).all():
            return values
        message = f"The weights of {self._checkpoint.name} give non-finite values (NaN or infinity)"
        hint = "download or copy the model again"
        if self.placement.dtype == "float16":
            hint = "set `dtype` to bfloat16 or float32, whose range exceeds that of float16"
        raise _NonFiniteOutputError(Diagnostic(message, hint=hint))

    def _run_without_overflow(self, run: Callable[[], Result]) -> Result:
        """Call ``run``. If the split product overflows fp16, use plain fp32 from then on."""
        try:
            with self._configure_torch():
                return run()
        except _NonFiniteOutputError:
            if not self.placement.use_split_product:
                raise
        self._load_backend(replace(self.placement, use_split_product=False))
        return self._run_without_overflow(run)

    def _run_on_batch(self, run: Callable[[list], torch.Tensor], inputs: list) -> list[torch.Tensor]:
        return self._run_within_memory(lambda chunk: run(inputs[chunk]), len(inputs), len(inputs))

    def _run_within_memory(self, run: Callable[[slice], Result], count: int, max_count: int) -> list[Result]:
        """Call ``run`` on slices of ``count`` items, halving ``max_count`` on an out-of-memory error."""
        results, start = [], 0
        while start < count:
            size = max(1, min(max_count, count - start))
            try:
                results.append(run(slice(start, start + size)))
                start += size
            except (RuntimeError, MemoryError) as error:
                if size == 1 or not _is_out_of_memory(error):
                    raise
                max_count = size // 2
                self._max_batch_tokens = max(256, self._max_batch_tokens // 2)  # for later calls
        return results


def _is_out_of_memory(error: BaseException) -> bool:
    message = str(error).lower()
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        phrase in message for phrase in ("out of memory", "can't allocate memory")
    )
