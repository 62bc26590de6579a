"""Files embedded in the page as data URIs, so that they can be saved without the results directory."""

import base64
from dataclasses import dataclass

_FILE_TYPES = {
    "csv": ("CSV", "text/csv"),
    "tex": ("LaTeX", "application/x-tex"),
    "R": ("analysis.R", "text/plain"),
    "pdf": ("PDF", "application/pdf"),
    "png": ("PNG", "image/png"),
    "bib": ("BibTeX", "application/x-bibtex"),
}


@dataclass(frozen=True)
class DownloadLink:
    """A download link: its text, its suggested file name and its data URI."""

    label: str
    file_name: str
    uri: str


def build_download(file_name: str, content: bytes) -> DownloadLink:
    """Return a link that saves ``content`` as ``file_name``, whose extension sets the media type."""
    label, media_type = _FILE_TYPES[file_name.rpartition(".")[2]]
    return DownloadLink(label, file_name, f"data:{media_type};base64,{base64.b64encode(content).decode()}")
