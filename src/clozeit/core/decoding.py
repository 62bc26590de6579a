"""Reading a user's file as bytes or as text, in the encodings that editors and spreadsheets save."""

import re
from pathlib import Path

from clozeit.core import limits
from clozeit.core.diagnostics import Diagnostic, SourceLocation, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.core.messages import find_closest_match
from clozeit.core.misdecoding import (
    MOJIBAKE_PATTERN,
    find_misdecoded_character,
    get_enclosing_word,
    list_non_ascii_words,
)

_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Excel's "CSV", "CSV (Macintosh)" and "CSV (MS-DOS)"
_LEGACY_ENCODINGS = ("cp1252", "mac-roman", "cp850")
_ENCODING_HINT = (
    "save it as text or CSV in UTF-8, or name its encoding in its entry: encoding: cp1252 (Windows), "
    "mac-roman or cp850 (DOS)"
)
_EXAMPLE_COUNT = 8
_PREFIX_BYTES = 100_000
# A byte-order mark between letters is kept, so that it is reported.
_BYTE_ORDER_MARK_PATTERN = re.compile(r"\ufeff(?:(?<!\w.)|(?!\w))")
_CODE_FENCE_PATTERN = re.compile(r"^```\w* *$", re.MULTILINE)  # around a block copied from a manual or a chat


def read_bytes(path: Path, name: str, limit: int = limits.MAX_FILE_BYTES, byte_count: int = -1) -> bytes:
    """Return the content of the file at ``path``.

    Args:
        path: The file to read.
        name: The path as the user wrote it, for messages.
        limit: The maximum file size in bytes.
        byte_count: The number of bytes to read, or -1 for all.

    Raises:
        ClozeitError: If the file is missing, unreadable, not a regular file or larger than ``limit``.
    """
    try:
        if path.is_file():
            if (size := path.stat().st_size) > limit:
                raise ClozeitError(
                    Diagnostic(
                        f"{name} has {size / limits.MEGABYTE:,.0f} MB, over the limit of "
                        f"{limit // limits.MEGABYTE} MB",
                        hint="split it into smaller files",
                    )
                )
            with path.open("rb") as file:
                return file.read(byte_count)
        if path.exists():
            raise ClozeitError(
                Diagnostic(f"{name} is a directory or a device, not a file", hint="name the file itself")
            )
        sibling_names = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise ClozeitError(
            Diagnostic(f"{name} cannot be read ({error.strerror})", hint="check its path and its permissions")
        ) from None
    match = find_closest_match(path.name, sibling_names, cutoff=0.8)
    hint = f"did you mean {path.with_name(match)}?" if match else f"paths are relative to {Path.cwd()}"
    raise ClozeitError(Diagnostic(f"{name} does not exist", hint=hint))


def detect_encoding(data: bytes) -> str:
    """Return the name of the likeliest codec for ``data``."""
    import chardet

    encodings = _UNICODE_ENCODINGS + _LEGACY_ENCODINGS
    detection = chardet.detect(
        data, include_encodings=encodings, compat_names=False, max_bytes=limits.MAX_FILE_BYTES
    )
    return detection["encoding"] or "utf-8"


def read_text(
    path: Path,
    name: str,
    encoding: str | None = None,
    limit: int = limits.MAX_FILE_BYTES,
    hint: str = _ENCODING_HINT,
) -> tuple[str, list[Diagnostic]]:
    """Decode the text file at ``path``.

    Args:
        path: The file to read.
        name: The path as the user wrote it, for messages.
        encoding: The codec, or None to detect it.
        limit: The maximum file size in bytes.
        hint: The hint of any diagnostic about the encoding.

    Returns:
        The text with LF line endings, and a warning if a legacy encoding was detected.
    """
    data = read_bytes(path, name, limit)
    codec = encoding or detect_encoding(data)
    try:
        text = data.decode(codec)
    except UnicodeError as error:
        line_number = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ClozeitError(
            Diagnostic(
                f"this is not plain text in {codec}",
                hint=hint,
                location=SourceLocation(name, "line", line_number),
            )
        ) from None
    del data  # halves the peak memory of a large file
    text = _normalize_lines(text)
    if "\x00" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise ClozeitError(
            Diagnostic(f"{name} is not plain text (it may be RTF, a PDF or damaged)", hint=hint)
        )
    if encoding or codec not in _LEGACY_ENCODINGS:
        return text, []
    _validate_detected_encoding(text, name, codec, hint)
    examples = ", ".join(list_non_ascii_words(text, _EXAMPLE_COUNT))
    return text, [
        Diagnostic(
            f"{name} is not in UTF-8, and was read as {codec}: {examples}", hint=f"if that is wrong, {hint}"
        )
    ]


def read_text_prefix(path: Path, name: str, encoding: str | None = None) -> str:
    """Return the start of the text at ``path``, unvalidated, for detecting its format.

    ``name`` and ``encoding`` are as in ``read_text``.
    """
    data = read_bytes(path, name, byte_count=_PREFIX_BYTES)
    return _normalize_lines(data.decode(encoding or detect_encoding(data), "replace"))


def _normalize_lines(text: str) -> str:
    """Unify line ends, and remove end-of-file padding, joined files' byte-order marks and code fences."""
    text = _BYTE_ORDER_MARK_PATTERN.sub("", text) if "\ufeff" in text else text
    text = text.rstrip("\x00\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return _CODE_FENCE_PATTERN.sub("", text) if text.startswith("```") else text


def _validate_detected_encoding(text: str, name: str, codec: str, hint: str) -> None:
    def build_error(index: int, cause: str, error_hint: str) -> ClozeitError:
        location = SourceLocation(name, "line", text.count("\n", 0, index) + 1)
        word = get_enclosing_word(text, index)
        return ClozeitError(
            Diagnostic(f"{quote_value(word)} looks garbled in {codec}{cause}", error_hint, location, word)
        )

    if mojibake := MOJIBAKE_PATTERN.search(text):
        cause = ". This part is in UTF-8 and the rest is in another encoding, as when two files were joined"
        raise build_error(mojibake.start(), cause, "type its accents again, or save each part in UTF-8")
    if (index := find_misdecoded_character(text)) is not None:
        raise build_error(index, ", the encoding that was detected", hint)
