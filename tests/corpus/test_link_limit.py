"""The limit on a sentence's length with ``links: true``."""

import pytest

from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_study


@pytest.fixture
def corpus_path(tmp_path):
    sentences = [" ".join(["Piove", *["ancora"] * (word_count - 1)]) + "." for word_count in (150, 151)]
    (tmp_path / "long.csv").write_text("\n".join(["text", *sentences]), "utf-8")
    return str(tmp_path / "long.csv")


def test_sentence_over_limit_raises(corpus_path):
    with pytest.raises(ClozeitError, match=r"^[^\n]*row 3.*up to 150 words, and this has 151"):
        read_study([], {"corpus": corpus_path, "links": True})


@pytest.mark.parametrize(("entry", "links", "expected"), [({"max_words": 150}, True, 1), ({}, False, 2)])
def test_hinted_settings_resolve_limit_error(corpus_path, entry, links, expected):
    _, corpus = read_study([], {"corpus": {"path": corpus_path, **entry}, "links": links})
    assert len(corpus.sentences) == expected
