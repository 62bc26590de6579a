"""Printing on a terminal, whose encoding may not be UTF-8."""

import io
import sys

from clozeit.core.diagnostics import Diagnostic


def escape_unprintable() -> None:
    """Make stdout escape the characters that its encoding lacks, as stderr does, instead of raising."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def print_warnings(*messages: Diagnostic | str) -> None:
    """Print each of ``messages`` to stderr as a warning."""
    for message in messages:
        print(f"Warning: {message}", file=sys.stderr)
