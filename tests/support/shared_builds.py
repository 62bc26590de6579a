"""Slow fixtures that one worker of a test run builds, and the others load."""

import os
import pickle
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

RUN_DIRECTORY_ENV_VAR = "CLOZEIT_TEST_RUN_DIRECTORY"  # set by tests/conftest.py


@cache
def get_run_directory():
    """Return the directory that the workers share. Outside a test, it is a new one."""
    return Path(os.environ.get(RUN_DIRECTORY_ENV_VAR) or tempfile.mkdtemp())


def get_or_build(name, build):
    """Return a copy of the result of ``build``, which is called once for ``name``, with a new directory."""
    directory = get_run_directory() / name
    with FileLock(directory.with_suffix(".lock")):
        if not (pickle_path := directory.with_suffix(".pickle")).exists():
            directory.mkdir(exist_ok=True)
            pickle_path.write_bytes(pickle.dumps(build(directory)))
        return pickle.loads(pickle_path.read_bytes())
