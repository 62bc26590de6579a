"""The test process's side of a hosted run: it requests the run, and executes the steps of its jobs."""

import json
import logging
import marshal
import os
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from select import select
from unittest.mock import patch

from clozeit.steps.process import execute_step

TIMEOUT_SECONDS = 300  # for Snakemake to start the next job or to exit


@cache
def start_fork_server():
    """Return this process's server, which exits when its standard input is closed."""
    command = [sys.executable, "-P", Path(__file__).with_name("fork_server.py")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run_hosted_snakemake(arguments, directory, environment=os.environ):
    """Run Snakemake with ``arguments`` in ``directory``; return its exit status and its merged output."""
    server = start_fork_server()
    with tempfile.TemporaryDirectory() as temporary_directory, socket.socket(socket.AF_UNIX) as listener:
        socket_path, output_path, executable = (
            Path(temporary_directory, name) for name in ("socket", "output", "python")
        )
        listener.bind(str(socket_path))
        listener.listen()
        client_command = [sys.executable, "-IS", Path(__file__).with_name("job_client.py"), socket_path]
        executable.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, client_command))} "$@"\n')
        executable.chmod(0o755)
        output_path.touch()
        request = {
            "arguments": arguments,
            "directory": directory,
            "environment": dict(environment),
            "output_path": output_path,
            "job_executable": executable,
        }
        try:
            print(json.dumps(request, default=str), file=server.stdin, flush=True)
            while wait_for_readable(listener, server.stdout) is listener:
                execute_next_job(listener, directory, output_path)
            return int(server.stdout.readline()), output_path.read_text("utf-8")
        except BaseException:
            start_fork_server.cache_clear()  # or the next run would read the status of this one
            server.kill()
            raise


def wait_for_readable(*files):
    readable_files, _, _ = select(files, [], [], TIMEOUT_SECONDS)
    assert readable_files, f"Snakemake neither started a job nor exited in {TIMEOUT_SECONDS} s."
    return readable_files[0]


def execute_next_job(listener, directory, output_path):
    """Execute the step of the job that waits at ``listener``, on one thread and in that job's environment."""
    connection, _ = listener.accept()
    with connection, connection.makefile("rb") as request, output_path.open("a", 1, "utf-8") as output:
        (work_directory, step_directory, _, *input_directories), environment = marshal.load(request)
        with (
            chdir(directory),
            patch.dict(os.environ, environment, clear=True),
            redirect_stdout(output),
            redirect_stderr(output),
            isolate_logging(),
        ):
            status = execute_step(work_directory, step_directory, "1", *input_directories)
        connection.sendall(bytes([status]))


@contextmanager
def isolate_logging():
    """Hide pytest's log handlers from a step, which replaces all handlers, and send warnings to its log."""
    with patch.object(logging.root, "handlers", []):
        logging.captureWarnings(True)
        try:
            yield
        finally:
            logging.captureWarnings(False)
            for handler in logging.root.handlers:
                handler.close()
