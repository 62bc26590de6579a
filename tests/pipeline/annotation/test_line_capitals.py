"""A proper noun lowercased at the start of a verse line is flagged as doubtful, and can be corrected."""

import pytest

from clozeit.corpus.loader import read_study
from clozeit.pipeline.annotation.targets import annotate_corpus

REASON = "lost its capital"


def annotate_verse(tmp_path, text, **settings):
    sheet = tmp_path / "verse.csv"
    sheet.write_text(f"id,genre,text\nv1,poetry,{text}\n", "utf-8")
    return annotate_corpus(read_study([], {"corpus": [str(sheet)], **settings})[1])


with_possible_names = pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Nel cuore mi parla / Amore con voce soave.", "amore"),
        ("Fugge tra le selve / Angelica la bella.", "angelica"),
    ],
)


@with_possible_names
def test_possible_proper_noun_is_flagged(tmp_path, text, word):
    uncertain_rows = annotate_verse(tmp_path, text).doubtful_words.query("word == @word")
    assert uncertain_rows["runner_up_upos"].tolist() == ["PROPN"]
    assert REASON in uncertain_rows["reason"].item()


@with_possible_names
def test_correction_to_proper_noun_restores_the_capital(tmp_path, text, word):
    uncertain_rows = annotate_verse(tmp_path, text).doubtful_words.query("word == @word")
    corrections = tmp_path / "analyses.csv"
    uncertain_rows.assign(upos="PROPN").to_csv(corrections, index=False)
    corrected = annotate_verse(tmp_path, text, analyses=str(corrections))
    assert corrected.texts["text"].item() == text.replace(" /", "")
    assert corrected.targets.set_index("word")["upos"][word.capitalize()] == "PROPN"


@pytest.mark.parametrize(
    "text",
    [
        "Nel cuore mi parla / amore con voce soave.",
        "Ascolto il lontano / Rumore del mare.",
        "La sera sui tetti / Scende la neve.",
    ],
)
def test_other_line_initial_word_is_not_flagged_as_proper_noun(tmp_path, text):
    assert not annotate_verse(tmp_path, text).doubtful_words["reason"].str.contains(REASON).any()
