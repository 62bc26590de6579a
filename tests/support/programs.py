"""Locate the external programs that some tests run."""

import os
import shutil

import pytest


def require_program(*names):
    """Return the path of the first of ``names`` on PATH. If there is none, fail in CI and skip elsewhere."""
    for name in names:
        if path := shutil.which(name):
            return path
    message = f"{' or '.join(names)} is not on PATH"
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        pytest.fail(f"{message}, and CI requires it", pytrace=False)
    pytest.skip(message)
