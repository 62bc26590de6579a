"""Text that is known to give a wrong number raises an error, and ordinary text does not."""

import json
from pathlib import Path

import pytest

from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_study

VALID_TEXT = "La ragazza ha lasciato la borsa."
FILE_BUILDERS = {
    "a.jsonl": lambda texts: "\n".join(json.dumps({"text": text}) for text in texts),
    "a.txt": "\n".join,
    "a.xml": lambda texts: "<TEI><div><p><![CDATA[{}]]></p></div></TEI>".format(" ".join(texts)),
}


def read_inline_corpus(*sentences, **settings):
    return read_study([], {"sentences": [{"genre": "lab"} | fields for fields in sentences], **settings})[1]


@pytest.mark.parametrize("name", FILE_BUILDERS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tace perchÃ© dorme.", "garbled letters"),
        ("Tace perchÈ dorme.", "garbled letters"),
        ("La citt├á dorme.", "garbled letters"),
        ("La citt? dorme.", '"citt\\?" stands for an accent'),
        ("Domani sar? qui.", '"sar\\?" stands for an accent'),
        ("Tace l?anima.", '"l\\?anima" stands for an accent'),
        ("La c\u0430sa dorme.", "another alphabet"),
        ("La <del>ragazza</del> dorme.", 'markup "<del>"'),
        ("La ragazza \\footnote{nota} dorme.", 'markup "\\\\footnote"'),
        ("Piove%2C e tuona.", 'markup "%2C"'),
        ("La ragazza | dorme.", 'markup "\\|"'),
        ("La ragazza/ha lasciato/la borsa.", "replace each with a space"),
        ("La ragazza * ha lasciato * la borsa.", "replace each with a space"),
        ("La_DET ragazza_NOUN dorme_VERB.", "replace each with a space"),
        ("Taglia [object: il pane] ieri.", "marks: true"),
        ("Taglia [il pane] ieri.", "marks: true"),
        ("The cat sleeps on the sofa.", "not Italian.*English"),
        ("Кошка спит на диване.", "not Italian.*another script"),
        ("Mary loves John.", "not Italian.*English"),
        ("La neige tombe lentement sur les toits.", "not Italian.*French"),
    ],
)
def test_invalid_text_raises_in_every_format(read_file, name, text, expected):
    with pytest.raises(ClozeitError, match=rf"(?s){name}, (row|line) \d.*{expected}"):
        read_file(name, FILE_BUILDERS[name](["Piove.", text]))


@pytest.mark.parametrize(
    "text",
    [
        "Ciao a tutt* da @mario_rossi #buongiorno 😀",
        "Leggi https://x.it/a?id=3&b=%2C|c oggi.",
        "Che far? non so più che dir.",
        'Ha detto "to be or not to be" ieri.',
        "Disse: to be or not to be, that is the question.",
        "Il manager fa smart working nel weekend.",
        "Ho letto The Catcher in the Rye.",
        "Il lonfo non vaterca né gluisce.",
        "Tu venir qui?",
        "Ahi quanto a dir qual era è cosa dura esta selva selvaggia.",
        "Io non mori' e non rimasi vivo.",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert read_inline_corpus({"text": text}).sentences[0].versions[0].text == text


def test_foreign_sentence_in_running_text_emits_quotation_warning(read_file):
    corpus = read_file("a.txt", f"{VALID_TEXT} Poi il treno è partito verso la città. The cat sleeps.")
    assert "a quotation in English" in corpus.warnings[0].message


def test_language_of_short_sentences_is_detected_jointly():
    with pytest.raises(ClozeitError, match=r"not Italian.*French"):
        read_inline_corpus({"text": "Il pleut."}, {"text": "Il neige."}, {"text": "Il dort."})


def test_question_mark_replacing_copula_raises():
    with pytest.raises(ClozeitError, match='may be an "è"'):
        read_inline_corpus({"text": "Il cane ? nero."})


@pytest.mark.parametrize("text", ["La ragazza | ha lasciato | la borsa.", "La ragazza/ha lasciato/la borsa."])
def test_verse_true_makes_separators_line_breaks(read_texts, text):
    assert read_texts("a.jsonl", FILE_BUILDERS["a.jsonl"]([text]), verse=True) == [VALID_TEXT]


def test_marks_true_makes_brackets_a_region():
    corpus = read_inline_corpus({"text": "La ragazza [main-verb: ha lasciato] la borsa."}, marks=True)
    assert corpus.sentences[0].versions[0].text == VALID_TEXT


def test_judgment_mark_is_removed():
    assert read_inline_corpus({"text": f"??{VALID_TEXT}"}).sentences[0].versions[0].text == VALID_TEXT


def test_break_tag_ends_verse_line():
    (sentence,) = read_inline_corpus({"genre": "poetry", "text": "Scende la sera<br>e tace."}).sentences
    assert [word_position.line.number for word_position in sentence.excerpts[0].word_positions] == [
        1,
        1,
        1,
        2,
        2,
    ]


def test_duplicate_row_raises(read_file):
    with pytest.raises(ClozeitError, match=r"row 3.*repeats a\.csv, row 2.*count twice"):
        read_file("a.csv", f"id,text\n1,{VALID_TEXT}\n2,{VALID_TEXT}")


@pytest.mark.parametrize("column", ["lista", "targets"])
def test_duplicate_text_with_different_column_is_accepted(read_texts, column):
    assert read_texts("a.csv", f"text,{column}\n{VALID_TEXT},ragazza\n{VALID_TEXT},borsa") == [
        VALID_TEXT,
        VALID_TEXT,
    ]


def test_duplicate_file_raises(read_file):
    read_file("a.txt", VALID_TEXT)
    Path("b.txt").write_text(VALID_TEXT)
    with pytest.raises(ClozeitError, match=r"b\.txt.* in a\.txt too"):
        read_study([], {"corpus": [{"path": name, "genre": "news"} for name in ("a.txt", "b.txt")]})


@pytest.mark.parametrize(
    ("canonical", "expected"), [(VALID_TEXT, "identical"), ("Vota il Senato.", "not a pair")]
)
def test_pair_that_is_not_a_reordering_raises(canonical, expected):
    with pytest.raises(ClozeitError, match=expected):
        read_inline_corpus({"noncanonical": VALID_TEXT, "canonical": canonical})


def test_comma_separated_alternatives_raise():
    with pytest.raises(ClozeitError, match="one alternative or several"):
        read_inline_corpus({"text": "Taglia il pane.", "targets": "pane", "alternatives": "sedano, porro"})


@pytest.mark.parametrize(
    ("cell", "expected"), [("sedano; porro", ("sedano", "porro")), ("sedano, porro;", ("sedano, porro",))]
)
def test_semicolons_delimit_alternatives(cell, expected):
    (sentence,) = read_inline_corpus(
        {"text": "Taglia il pane.", "targets": "pane", "alternatives": cell}
    ).sentences
    assert sentence.alternatives == expected


def test_space_after_delimiter_does_not_split_sentence(read_texts):
    assert read_texts("a.csv", "text, genre\nPiove forte, news\n") == ["Piove forte"]
