"""Warnings about participants' files, in a version for the screen and an anonymous one for the results."""

from dataclasses import dataclass, field, replace

from clozeit.core.diagnostics import Diagnostic, SourceLocation
from clozeit.schema.records import SentenceWarning


@dataclass
class WarningLog:
    """The warnings about participants' files. Those in ``private`` may identify a participant."""

    private: list[SentenceWarning] = field(default_factory=list)
    _files_by_message: dict[Diagnostic, list[str]] = field(default_factory=dict)

    def add(self, file_label: str, warning: Diagnostic, private_warning: Diagnostic | None = None) -> None:
        """Record a warning.

        Only ``file_label`` and the message and hint of ``warning`` are published, so none may quote anything
        of the file. The screen shows ``warning`` with its location or, if it is given, ``private_warning``.
        """
        self.private.append(SentenceWarning("", private_warning or warning))
        self._files_by_message.setdefault(Diagnostic(warning.message, warning.hint), []).append(file_label)

    def build_anonymized_warnings(self) -> list[SentenceWarning]:
        """Return one anonymized warning for each distinct message, for the result files."""
        warnings = []
        for warning, file_labels in self._files_by_message.items():
            first, *others = dict.fromkeys(file_labels)
            summary = f"Other files like this: {len(others):,}." if others else ""
            warnings.append(
                SentenceWarning("", replace(warning, location=SourceLocation(first), summary=summary))
            )
        return warnings
