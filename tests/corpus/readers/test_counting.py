"""The limit on sentences is enforced exactly, and before any sentence is normalized."""

import json
from pathlib import Path

import pytest

from clozeit.core import limits
from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_study

LIMIT = 6
WRITERS = {
    "a.csv": lambda texts: "text,note\n\n" + "".join(f'{text},"due\nrighe"\n,\n' for text in texts),
    "a.json": lambda texts: json.dumps([{"text": text, "meta": {"note": '"}{'}} for text in texts], indent=1),
    "a.jsonl": lambda texts: "\n".join(json.dumps({"text": text}) for text in texts),
    "a.txt": " ".join,
    "list.txt": lambda texts: "\n".join(text.rstrip(".") for text in texts),
    "a.xml": lambda texts: f"<TEI><div><p>{'</p><p>'.join(texts)}</p></div></TEI>",
    "a.conllu": lambda texts: "\n".join(f"1\t{text}" + "\t_" * 8 + "\n" for text in texts),
}


@pytest.fixture(autouse=True)
def small_limit(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "MAX_SENTENCES", LIMIT)


@pytest.fixture
def no_normalization(monkeypatch):
    monkeypatch.delattr("clozeit.corpus.normalization._normalize_spelling")


def make_texts(count):
    return [f"Parte il treno {number} da Roma." for number in range(count)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", WRITERS)
def test_file_at_limit_is_read(read_texts, name, encoding):
    assert len(read_texts(name, WRITERS[name](make_texts(LIMIT)).encode(encoding))) == LIMIT


@pytest.mark.parametrize("name", WRITERS)
def test_file_over_limit_is_rejected(read_file, name, no_normalization):
    with pytest.raises(ClozeitError, match=f"{name} has more than {LIMIT}"):
        read_file(name, WRITERS[name](make_texts(LIMIT + 1)))


def test_config_over_limit_is_rejected(no_normalization):
    Path("config.yaml").write_text(
        "sentences:\n" + "".join(f"- text: {text}\n" for text in make_texts(LIMIT + 1))
    )
    with pytest.raises(ClozeitError, match=f"config.yaml has more than {LIMIT}"):
        read_study([Path("config.yaml")])


def write_every_format():
    for index, (name, write) in enumerate(WRITERS.items()):
        Path(name).write_text(write(make_texts(len(WRITERS))[index : index + 1]))
    return [{"path": name, "genre": "news"} for name in WRITERS]


def test_total_over_limit_is_rejected(no_normalization):
    with pytest.raises(ClozeitError, match=f"study has more than {LIMIT}"):
        read_study([], {"corpus": write_every_format()})


def test_unsampled_sentences_do_not_count_toward_limit():
    for name in ("a.txt", "a.jsonl"):
        Path(name).write_text(WRITERS[name](make_texts(LIMIT)))
    entries = [{"path": name, "genre": "news", "sample": 2} for name in ("a.txt", "a.jsonl")]
    assert len(read_study([], {"corpus": entries})[1].sentences) == 4
