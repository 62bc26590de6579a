"""Structure in a plain-text file is not read as prose, and isolated letters are not read as structure."""

import pytest

from clozeit.core.errors import ClozeitError
from clozeit.corpus.lineation import build_line_rows

VERSES = [
    "Scende la sera sopra i campi arati",
    "e tace il borgo.",
    "Un lume trema dietro la finestra",
    "del vecchio forno.",
]
POEM = "{}\n{}\n\n{}\n{}\n".format(*VERSES)
FRONT_MATTERS = [
    "---\ntitolo: Sera di marzo\ndata: 2021\n---\n",
    '+++\ntitolo = "Sera di marzo"\ndata = 2021\n+++\n',
]
SENTENCES = ["Il cane dorme.", "La neve scende."]


@pytest.mark.parametrize("front_matter", FRONT_MATTERS)
def test_front_matter_is_not_read_as_verse(read_file, front_matter):
    rows = build_line_rows(read_file("sera.md", front_matter + POEM, genre="poetry"))
    assert [(row["line"], row["text"]) for row in rows] == list(enumerate(VERSES, 1))


def test_front_matter_is_counted(read_file):
    (skipped,) = read_file("sera.md", FRONT_MATTERS[0] + POEM, genre="poetry").skipped
    assert (skipped.reason, skipped.words) == ("front matter", 6)


def test_markdown_does_not_hide_sentence_ends(read_texts):
    assert read_texts("a.md", "## Il titolo\n\n> **Il cane dorme.** La neve scende.\n") == SENTENCES


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.yaml", "- Il cane dorme.\n", "YAML"),
        ("a.txt", "- id: 1\n  buona: Il cane dorme.\n", "YAML"),
        ("a.txt", "frasi:\n  - Il cane dorme.\n  - La neve scende.\n", "YAML"),
        ("a.md", "---\ntitolo: Sera\n" + POEM, "YAML"),
        ("a.txt", "<h1>Titolo</h1>\n<p>Il cane dorme.</p>", "HTML"),
        ("a.txt", "\\begin{verse}\nIl cane dorme.\n\\end{verse}", "LaTeX"),
        ("a.txt", "1\n00:00:01,000 --> 00:00:02,000\nIl cane dorme.", "a subtitle file"),
    ],
)
def test_data_or_markup_language_is_rejected(read_file, name, content, expected):
    with pytest.raises(ClozeitError, match=f"looks like {expected}"):
        read_file(name, content)


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
class TestTableNamedTxt:
    @pytest.fixture
    def content(self, separator):
        rows = [("lista", "stimolo", "tipo"), *(("a", sentence, "x") for sentence in SENTENCES)]
        return "\n".join(map(separator.join, rows))

    def test_is_rejected(self, read_file, content):
        with pytest.raises(ClozeitError, match=r"looks like a table.*columns: \{text: HEADER\}"):
            read_file("a.txt", content)

    def test_is_read_with_columns(self, read_texts, content):
        assert read_texts("a.txt", content, columns={"text": "stimolo"}) == SENTENCES


def test_format_text_overrides_the_detection(read_texts):
    lines = ["anna: vieni qui.", "luca: non posso."]
    assert read_texts("a.txt", "\n".join(lines), format="text") == lines


def test_row_numbers_are_stripped(read_texts):
    assert read_texts("a.txt", "1\tIl cane dorme.\n2\tLa neve scende.") == SENTENCES


TERCET = "sì dentro ai lumi sante creature\nvolitando cantavano, e faciensi\nor D, or I, or L in sue figure."
CANTO = f"CANTO XVIII\n\n{TERCET}\n\nPrima, cantando, a sua nota moviensi.\n"


@pytest.mark.parametrize(
    ("intact", "broken"),
    [
        ("or I, or L in", "or\nI\n, or\nL\nin"),
        ("or L in", "or\n\nL\n\nin"),
        ("or I,", "or\nI\n,"),
    ],
)
class TestStrayLetter:
    @pytest.fixture
    def corpus(self, read_file, intact, broken):
        return read_file("a.txt", CANTO.replace(intact, broken), genre="poetry")

    def test_is_kept(self, corpus):
        assert corpus.sentences[0].versions[0].text == TERCET.replace("\n", " ")

    def test_does_not_split_poem(self, corpus):
        assert {row["document"] for row in build_line_rows(corpus)} == {"CANTO XVIII"}

    def test_is_reported(self, corpus):
        assert "has only a letter" in corpus.warnings[0].message


@pytest.mark.parametrize("broken", ["I\ncani dormono.", "L\n'alba viene.", "E\nla sera tace."])
def test_stanza_initial_letter_is_text(read_texts, broken):
    expected = broken.replace("\n'", "'").replace("\n", " ")
    assert read_texts("a.txt", f"{POEM}\n{broken}", genre="poetry")[-1] == expected


@pytest.mark.parametrize("numerals", [("I", "II"), ("XLIX", "L"), ("IV", "XII")])
def test_poem_numerals_are_skipped(read_texts, numerals):
    content = "{}\nIl cane dorme.\n\n{}\nLa neve scende.".format(*numerals)
    assert read_texts("a.txt", content, genre="poetry", verse=True) == SENTENCES
