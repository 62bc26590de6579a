import gzip
import re
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pytest

from clozeit.analysis.set_similarity.api import set_similarity
from clozeit.analysis.set_similarity.lookup import lookup_vectors
from clozeit.analysis.set_similarity.ranking import rank_values
from clozeit.cli.main import main
from clozeit.core.errors import ClozeitError
from clozeit.schema.set_methods import SET_SIMILARITY_METHODS
from support.tiny_models import make_bert

CHEAP, EXPENSIVE, UNRELATED, PERIOD = np.random.default_rng(0).normal(size=(4, 40))
NOISE = np.random.default_rng(1).normal(0, 0.2, (4, 40))
VECTORS = {
    "economico": CHEAP + NOISE[0],
    "modico": CHEAP + NOISE[1],
    "caro": EXPENSIVE + NOISE[2],
    "costoso": EXPENSIVE + NOISE[3],
    "città": UNRELATED,
    "il": -UNRELATED / 3,
    ".": PERIOD,
}
VECTOR_LINES = [f"{word} {' '.join(map(str, vector))}" for word, vector in VECTORS.items()]


@pytest.fixture
def vector_file(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("\n".join(VECTOR_LINES), encoding="utf-8")
    return path


@pytest.mark.parametrize("method", SET_SIMILARITY_METHODS)
def test_synonym_ranks_first(method):
    table = rank_values("Economico!", ["caro", "modico", "costoso", "città"], method, VECTORS)

    assert table["value"][0] == "modico"
    assert table["rank"].tolist() == [1, 2, 3, 4]


def test_sif_downweights_frequent_word():
    unweighted, weighted = (
        rank_values("caro", ["il caro"], method, VECTORS) for method in ("mean_cosine", "sif")
    )

    assert unweighted["score"][0] < 0.99 < weighted["score"][0]


VALUES_WITH_UNKNOWN_WORDS = ["xyz", "caro xyz", "", "città caro", "caro citta\u0300"]


@pytest.fixture(scope="module")
def ranking():
    return rank_values("molto costoso", VALUES_WITH_UNKNOWN_WORDS, "diag_aic", VECTORS)


def test_values_without_known_words_come_last_unranked(ranking):
    assert ranking["value"].tolist() == [VALUES_WITH_UNKNOWN_WORDS[index] for index in (1, 3, 4, 0, 2)]
    assert ranking["rank"].fillna(0).tolist() == [1, 2, 2, 0, 0]
    assert ranking["note"][3] == "none of its words has a vector"


def test_unknown_words_are_reported(ranking):
    assert ranking["unknown_words"].tolist() == ["xyz", "", "", "xyz", ""]
    assert ranking.attrs["unknown_words"] == "molto"


def test_unknown_words_do_not_affect_score(ranking):
    padded_sets = ([VECTORS[word], PERIOD] for word in ("costoso", "caro"))
    assert ranking["score"][0] == set_similarity(*padded_sets, "diag_aic")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"phrase": "xyz."}, 'No word of the phrase "xyz."'),
        ({"values": "caro"}, "list of one or more"),
        ({"values": []}, "list of one or more"),
        ({"method": "vmf_tic", "vectors": {"caro": EXPENSIVE}}, 'no value for the phrase "caro"'),
        ({"method": "sif", "language": "xx"}, 'language "xx"'),
        ({"vectors": {"caro": [1, 2], "modico": [1]}}, "vectors of one length"),
        ({"vectors": "missing/crawl.vec"}, "does not exist"),
        ({"vectors": "it_core_news_sm"}, "has no word vectors"),
    ],
)
def test_invalid_argument_raises(arguments, message):
    with pytest.raises(ClozeitError, match=message):
        rank_values(**{"phrase": "caro", "values": ["modico"], "vectors": VECTORS} | arguments)


@pytest.mark.parametrize("name", ["glove.txt", "fasttext.vec", "windows.txt", "cc.vec.gz", "crawl.vec.zip"])
def test_vectors_are_read_from_each_text_format(tmp_path, name):
    multiword_entry, duplicate_entry = ". . ." + " 9" * 40, "caro" + " 7" * 40
    lines = [VECTOR_LINES[0], multiword_entry, *VECTOR_LINES[1:], duplicate_entry]
    text = "\n".join(lines) if name == "glove.txt" else " \n".join(["9 40", *lines, ""])
    data = ("\ufeff" + text.replace("\n", "\r\n") if name == "windows.txt" else text).encode()
    path = tmp_path / name
    path.write_bytes(
        gzip.compress(data) if name.endswith(".gz") else data + b"\n\xff broken but not needed\n"
    )
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("crawl.vec", data)

    actual = lookup_vectors(str(path), {"economico", "città", "caro", ".", "absent"})

    assert set(actual) == {"economico", "città", "caro", "."}
    assert all((vector == VECTORS[word]).all() for word, vector in actual.items())


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("empty.txt", b"", "line 1"),
        ("prose.txt", b"Scende la sera\n", "line 1"),
        ("short.txt", b"il 1 2 3\ncaro 1 2\n", "line 2: expected a word and 3 numbers"),
        ("header.vec", b"2 2\nil 1 2 3\ncaro 1 2 3\n", "line 2: expected a word and 2 numbers"),
        ("news.bin", b"1 2\ncaro " + np.ones(2, np.float32).tobytes(), "binary model"),
        ("cut.gz", gzip.compress("\n".join(VECTOR_LINES).encode())[:200], "cannot be read"),
    ],
)
def test_malformed_vector_file_raises(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ClozeitError, match=message):
        lookup_vectors(tmp_path / name, {"caro"})


def test_masked_model_vector_is_mean_of_token_embeddings(tmp_path, monkeypatch):
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    monkeypatch.setenv("CLOZEIT_CACHE", str(tmp_path / "cache"))
    model_directory = make_bert(tmp_path / "bert")
    tensors = load_file(model_directory / "model.safetensors")
    (embeddings,) = (tensor for name, tensor in tensors.items() if "word_embeddings" in name)
    tokenizer = Tokenizer.from_file(str(model_directory / "tokenizer.json"))
    token_ids = tokenizer.encode("serale", add_special_tokens=False).ids

    actual = lookup_vectors(str(model_directory), {"serale", "雪"})

    assert len(token_ids) > 1
    assert set(actual) == {"serale"}
    assert actual["serale"] == pytest.approx(embeddings[token_ids].mean(axis=0), abs=1e-6)


def test_rank_command_prints_ranking_with_unknown_words(vector_file, tmp_path, capsys):
    (tmp_path / "values.txt").write_text("città\n\nxyz\n", encoding="cp1252")
    options = ["--vectors", str(vector_file), "--values-file", str(tmp_path / "values.txt")]

    main(["rank", "molto caro", "--method", "mean_euclidean", "caro assai", *options])

    captured = capsys.readouterr()
    assert [line.split() for line in captured.out.splitlines()[:3]] == [
        ["rank", "distance", "value"],
        ["1", "0.0000", "caro", "assai", "(no", "vector:", "assai)"],
        ["2", f"{np.linalg.norm(VECTORS['caro'] - UNRELATED):.4f}", "città"],
    ]
    assert "xyz  (not ranked" in captured.out
    assert "molto" in captured.err


def test_rank_command_accepts_values_file_alone(vector_file, tmp_path, capsys):
    (tmp_path / "values.txt").write_text("modico\ncostoso\n")

    main(["rank", "caro", "--vectors", str(vector_file), "--values-file", str(tmp_path / "values.txt")])

    assert capsys.readouterr().out.split()[2::3] == ["value", "costoso", "modico"]


@pytest.fixture
def documented_example():
    """The arguments and the output of the manual's `clozeit rank` command."""
    page = (Path(__file__).parents[3] / "docs/set-similarity.md").read_text("utf-8")
    command, output = re.search(r"^\$ clozeit (rank .*?)\n(.*?)^```", page, re.M | re.S).groups()
    return shlex.split(command), output


def test_documented_example_ranks_expected_value_first(documented_example, capsys):
    arguments, _ = documented_example
    main(arguments)
    assert capsys.readouterr().out.splitlines()[1].split()[-1] == "ristorante"


def test_documented_example_prints_the_documented_output(documented_example, capsys):
    arguments, expected = documented_example
    main(arguments)
    assert capsys.readouterr().out == expected
