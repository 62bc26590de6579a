from pathlib import Path

import pytest

from clozeit.corpus.loader import read_study


@pytest.fixture
def read_file(tmp_path, monkeypatch):
    """Save a file, and return the corpus of a study that has only that file."""
    monkeypatch.chdir(tmp_path)

    def read_saved_file(name, content, **entry):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_study([], {"corpus": [{"path": name, "genre": "news", **entry}]})[1]

    return read_saved_file


@pytest.fixture
def read_texts(read_file):
    """As ``read_file``, but return the text of each sentence."""

    def read_saved_texts(name, content, **entry):
        return [sentence.versions[0].text for sentence in read_file(name, content, **entry).sentences]

    return read_saved_texts
