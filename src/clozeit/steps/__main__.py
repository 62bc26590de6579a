"""The entry point of a job, ``python -m clozeit.steps WORK OUTPUT THREADS INPUT...``, or of a worker."""

import gc
import os
import sys
import threading
import time
from contextlib import suppress

from clozeit.core.optional_torch import enable_torch_exclusion
from clozeit.core.threads import set_passive_wait_policy
from clozeit.planning.workers import WORKER_SOCKETS_ENV_VAR, serve_jobs, submit_job


def main(arguments: list[str]) -> int:
    """Run the job in ``arguments``, or the worker if they are only its name. Return the exit status."""
    is_job = len(arguments) > 1
    if is_job and WORKER_SOCKETS_ENV_VAR in os.environ:
        return submit_job(arguments)

    # The other imports are local, so that a job that only submits its step to a worker starts quickly.
    configure_process()
    from clozeit.steps.process import execute_step

    if is_job:
        return execute_step(*arguments)
    serve_jobs(execute_step)
    return 0


def configure_process() -> None:
    """Apply the process-wide settings under which steps run."""
    import logging

    set_passive_wait_policy()
    enable_torch_exclusion()
    gc.set_threshold(100_000)  # steps allocate many objects and few reference cycles
    sys.setswitchinterval(1e-4)  # a thread that runs torch waits this long for the GIL after each operation
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # the log may be on a disk that is full
    _exit_with_snakemake()


def _exit_with_snakemake() -> None:
    """Exit when Snakemake does, so that no step races the next run. A cluster job is not monitored."""
    import psutil

    from clozeit.planning.directories import LOCAL_RUN_ENV_VAR, RUN_ID_ENV_VAR

    snakemake_pid = os.environ.get(RUN_ID_ENV_VAR, "").partition(" ")[0]
    ancestors = psutil.Process().parents()
    snakemake = next((ancestor for ancestor in ancestors if str(ancestor.pid) == snakemake_pid), None)

    def exit_after(process: psutil.Process) -> None:
        with suppress(psutil.Error):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)  # noqa: TID251

    if snakemake:
        threading.Thread(target=exit_after, args=(snakemake,), daemon=True).start()
    elif os.environ.get(LOCAL_RUN_ENV_VAR):
        sys.exit(1)  # Snakemake was killed while this process loaded


if __name__ == "__main__":
    try:
        status = main(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    sys.stderr.flush()
    # Every file is closed, and tearing down torch or spaCy takes up to a second.
    os._exit(status)  # noqa: TID251
