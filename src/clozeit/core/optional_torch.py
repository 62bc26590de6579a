"""The import of spaCy without torch, on which it would spend seconds although clozeit's pipelines use none.

spaCy cannot use torch for the rest of the process. So only entry points enable this, not a host program.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ENV_VAR = "CLOZEIT_SPACY_WITHOUT_TORCH"


def enable_torch_exclusion() -> None:
    """Make ``exclude_torch`` take effect in this process and its subprocesses."""
    os.environ[_ENV_VAR] = "yes"


@contextmanager
def exclude_torch() -> Iterator[None]:
    """Make ``import torch`` fail in the block, if an entry point has enabled that and torch is not loaded."""
    if not os.environ.get(_ENV_VAR) or "torch" in sys.modules:
        yield
        return
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["torch"]
