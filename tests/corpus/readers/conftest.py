import pytest

from clozeit.config.sources import CorpusEntry
from clozeit.corpus.loader import read_study
from clozeit.corpus.readers.formats import detect_format, read_non_sheet_corpus


@pytest.fixture
def import_file(tmp_path):
    """Return a function that saves a file and imports it. The sentences in these tests are model-written."""

    def save_and_read(content, name="book.txt", encoding="utf-8", **entry_keys):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        entry = CorpusEntry(**{"path": name, "genre": "poetry", **entry_keys})
        sentences, skipped = read_non_sheet_corpus(path, name, entry.format or detect_format(path), entry)
        return sentences, {row.reason: row.sentences for row in skipped if row.sentences}

    return save_and_read


@pytest.fixture
def import_texts(import_file):
    """Return a function like ``import_file`` that gives only the sentences' texts."""
    return lambda *args, **entry_keys: [
        sentence.versions[0].text for sentence in import_file(*args, **entry_keys)[0]
    ]


@pytest.fixture
def build_conllu():
    """Return a function that builds CoNLL-U from rows separated by semicolons.

    A row is ``id form [lemma upos head deprel [feats [misc]]]``.
    """

    def format_sentence(rows, **comments):
        lines = [f"# {key} = {value}" for key, value in comments.items()]
        for row in rows.split(";"):
            number, form, lemma, upos, head, deprel, feats, misc = (row.split() + ["_"] * 6)[:8]
            lines.append("\t".join([number, form, lemma, upos, "_", feats, head, deprel, "_", misc]))
        return "\n".join(lines) + "\n\n"

    return format_sentence


@pytest.fixture
def import_corpus(tmp_path, monkeypatch):
    """Return a function that saves a file and loads it as a study's corpus."""
    monkeypatch.chdir(tmp_path)

    def save_and_read(content, name="book.txt", **entry_keys):
        (tmp_path / name).write_text(content, "utf-8")
        return read_study([], {"corpus": [{"path": name, "genre": "poetry", **entry_keys}]})[1]

    return save_and_read
