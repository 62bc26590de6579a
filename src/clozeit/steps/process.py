"""Step execution with logging. An error that the user can fix is queued for the end of the run."""

import logging
import os
import time
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from clozeit.core.errors import ClozeitError, format_error
from clozeit.core.failure import write_failure_cause
from clozeit.core.files import read_json
from clozeit.models.errors import OutOfMemoryError
from clozeit.planning.dependency_records import StepDirectory
from clozeit.planning.directories import LOCAL_RUN_ENV_VAR, PLAN_FILE, get_log_path
from clozeit.planning.gpus import reserve_gpus
from clozeit.planning.messages import format_memory_option, write_message
from clozeit.planning.model_memory import INFERENCE_STEPS, estimate_gpu_mb
from clozeit.steps.job import run_job

_RULE_NAMES = {"report": "write_report"}  # of the steps whose rule has another name
_PRIVATE_STEP = "human_sheets"  # the only step that reads participants' files


def execute_step(work_directory: str, output_path: str, threads: str, *input_paths: str) -> int:
    """Build ``output_path`` from ``input_paths`` on ``threads``, and return the exit status.

    All are command-line arguments, and the paths are step directories inside ``work_directory``.
    """
    destination = StepDirectory.from_path(Path(work_directory), Path(output_path))
    log_path = get_log_path(destination.work_directory, destination.name)
    start_time = time.perf_counter()
    is_private = destination.step == _PRIVATE_STEP
    try:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        logging.basicConfig(
            filename=log_path, filemode="w", encoding="utf-8", format="%(asctime)s %(message)s", force=True
        )
        logging.warning("Building %s from %s", output_path, ", ".join(input_paths))
        inputs = [StepDirectory.from_path(destination.work_directory, Path(path)) for path in input_paths]
        with _reserve_step_gpus(destination, inputs), _disable_logging(is_private):
            messages = run_job(destination, inputs, int(threads))
    except (ClozeitError, OSError, MemoryError) as error:
        if is_private:
            logging.warning("Failed. The cause may identify a participant, so only the terminal shows it.")
        with _disable_logging(is_private):
            cause = _format_cause(error, destination)
            message = f"The run stopped; the last complete results are unchanged.\n\n{cause}"
            _report_message(f"{log_path.stem}.err", message)
        write_failure_cause(cause)
        return 1
    except Exception as error:
        if is_private:  # an exception's message may quote a cell
            frames = "".join(traceback.format_tb(error.__traceback__))
            logging.error("Failed with %s\n%s", type(error).__name__, frames)
        else:
            logging.exception("Failed")
        cause = (
            f"The step {destination.step} failed due to a bug in clozeit. Please report it, with {log_path}."
        )
        _report_message(f"{log_path.stem}.err", cause)
        write_failure_cause(cause)
        return 1
    logging.warning("Done in %.2f s", time.perf_counter() - start_time)
    if messages:
        _report_message(f"{log_path.stem}.out", "\n\n".join(messages))
    return 0


def _format_cause(error: ClozeitError | OSError | MemoryError, destination: StepDirectory) -> str:
    """Return the message for ``error``. If memory ran out, it names the rule of ``destination``."""
    if not isinstance(error, MemoryError | OutOfMemoryError):
        return format_error(error)
    rule_name = _RULE_NAMES.get(destination.step, destination.step)
    if isinstance(error, MemoryError):
        detail, is_cpu = "Close other programs, or use a larger machine.", True
    else:
        detail, is_cpu = str(error), error.is_cpu
    option = format_memory_option([rule_name]) if is_cpu else ""
    return f"The job {rule_name} ran out of memory. {detail} {option}".rstrip()


def _reserve_step_gpus(destination: StepDirectory, inputs: list[StepDirectory]) -> AbstractContextManager:
    """Reserve GPUs for the models among ``inputs``, if ``destination`` is one of a machine's concurrent jobs.

    A cluster assigns the GPUs itself. A study of one shard runs its models one at a time, in a worker.
    """
    if not os.environ.get(LOCAL_RUN_ENV_VAR) or destination.step not in INFERENCE_STEPS:
        return nullcontext()
    plan = read_json(destination.work_directory / PLAN_FILE)
    if plan["shards"] == 1:
        return nullcontext()
    return reserve_gpus(plan["device"], estimate_gpu_mb(inputs, plan["models"]))


@contextmanager
def _disable_logging(is_disabled: bool) -> Iterator[None]:
    """Drop all log records if ``is_disabled``, as libraries' warnings may quote a cell or a file name."""
    logging.disable(logging.CRITICAL if is_disabled else logging.NOTSET)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _report_message(file_name: str, message: str) -> None:
    logging.warning(message)
    write_message(file_name, message)
