"""The one exception type for errors that the user can fix."""

import errno

from clozeit.core import limits
from clozeit.core.diagnostics import Diagnostic, format_diagnostics


class ClozeitError(Exception):
    """An error that the user can fix. The commands show it without a traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    @property
    def problems(self) -> tuple[str, ...]:
        """The message of each diagnostic."""
        return tuple(map(str, self.diagnostics))

    def __str__(self) -> str:
        lines = format_diagnostics(self.diagnostics)
        if (omitted_count := len(lines) - limits.MAX_PRINTED_DIAGNOSTICS) > 0:
            lines[limits.MAX_PRINTED_DIAGNOSTICS :] = [
                f"... and {omitted_count:,} more. Correct these and check again."
            ]
        return "\n".join(lines)


def format_error(error: ClozeitError | OSError) -> str:
    """Return the message for ``error``, which the user can fix, such as a full disk or a permission."""
    if isinstance(error, ClozeitError):
        return str(error)
    path_suffix = f" at {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk is full{path_suffix}. Free some space and run the same command again."
    return f"{error.strerror or error}{path_suffix}. Correct this and run the same command again."
