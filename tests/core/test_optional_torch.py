"""Only an entry point keeps torch out of spaCy's import."""

import os
import sys

import pytest

from clozeit.core.optional_torch import enable_torch_exclusion, exclude_torch


@pytest.fixture(autouse=True)
def unloaded_torch(monkeypatch):
    """The state of a new process, which has not imported torch and has no entry point's settings."""
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr(os, "environ", {})


def test_torch_is_excluded_only_inside_the_block():
    enable_torch_exclusion()
    with pytest.raises(ImportError), exclude_torch():
        import torch  # noqa: F401
    assert "torch" not in sys.modules


def test_host_program_keeps_torch_importable():
    with exclude_torch():
        assert "torch" not in sys.modules


def test_loaded_torch_is_not_replaced(monkeypatch):
    enable_torch_exclusion()
    monkeypatch.setitem(sys.modules, "torch", loaded := object())
    with exclude_torch():
        assert sys.modules["torch"] is loaded
