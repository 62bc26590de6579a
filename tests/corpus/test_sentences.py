from pathlib import Path

import pytest

from clozeit.core import limits
from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_study
from clozeit.schema.records import Analysis


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_config_corpus(text):
    Path("config.yaml").write_text(text, "utf-8")
    return read_study([Path("config.yaml")])[1]


def read_inline_corpus(fields, genre="poetry"):
    return read_config_corpus(f"sentences:\n  - {{id: s, genre: {genre}, {fields}}}")


def test_yaml_scalars_are_not_coerced():
    rows = [
        ("12", "Dice no."),
        ("010", "null"),
        ("null", "nan"),
        ("NA", "NA"),
        ("1.10", "=SOMMA(A1) vale < poco."),
    ]
    corpus = read_config_corpus(
        "sentences:\n"
        + "".join(
            f"- id: {sentence_id}\n  genre: 'Ｐoetry. '\n  text: {text}\n" for sentence_id, text in rows
        )
    )
    assert [(sentence.id, sentence.versions[0].text) for sentence in corpus.sentences] == rows
    assert {sentence.genre for sentence in corpus.sentences} == {"poetry"}


@pytest.mark.parametrize(
    ("yaml_value", "expected_ids"),
    [
        ("[no]", ("no#1",)),
        ("[Sera#2, l']", ("sera#2", "l#1")),
        ("'no anima'", ("no#1", "anima#1")),
        ("null", None),
    ],
)
def test_targets_are_parsed_to_ids(yaml_value, expected_ids):
    assert (
        read_inline_corpus(f'text: "Sera dopo sera l\'anima dice no.", targets: {yaml_value}')
        .sentences[0]
        .targets
        == expected_ids
    )


@pytest.mark.parametrize(
    "yaml_value",
    [
        "{portami: VERB portare Number=Sing|Mood=Imp, rosso: adj}",
        "{portami: {upos: VERB, lemma: portare, feats: Mood=Imp|Number=Sing}, rosso: {upos: ADJ}}",
        "'Portami: VERB portare Mood=Imp Number=Sing; rosso: ADJ'",
    ],
)
def test_analysis_field_is_parsed_to_overrides(yaml_value):
    assert read_inline_corpus(f"text: Portami il quaderno rosso., analysis: {yaml_value}").sentences[
        0
    ].overrides == {
        "portami#1": Analysis("VERB", "portare", "Mood=Imp|Number=Sing"),
        "rosso#1": Analysis("ADJ"),
    }


@pytest.mark.parametrize(
    ("genre", "text", "verse", "expected_text"),
    [
        ("mine", "Ride / Serena la luna.", True, "Ride serena la luna."),
        ("Poetry.", "Ride\n      Serena la luna.", True, "Ride serena la luna."),
        ("mine", "Ride la luna.", False, "Ride la luna."),
        ("Poesia lirica", "Ride la luna.", True, "Ride la luna."),
        ("fiction", "Va a\\nPotenza.", False, "Va a Potenza."),
        ("news", "Vota il\\nConsiglio.", False, "Vota il Consiglio."),
    ],
)
def test_verse_detection(genre, text, verse, expected_text):
    (sentence,) = read_inline_corpus(f'text: "{text}"', genre).sentences
    assert (sentence.verse, sentence.versions[0].text) == (verse, expected_text)


@pytest.mark.parametrize(("genre", "warning_count"), [("fiction", 0), ("mine", 1)])
@pytest.mark.parametrize("yaml_value", ["{}", '"{}"', ">\n    {}"])
def test_wrapped_prose_keeps_its_capitals(genre, warning_count, yaml_value):
    text = yaml_value.format("Il treno arriva a\n    Potenza in orario.")
    corpus = read_config_corpus(f"sentences:\n- genre: {genre}\n  text: {text}\n")
    (sentence,) = corpus.sentences
    assert (sentence.verse, sentence.versions[0].text) == (False, "Il treno arriva a Potenza in orario.")
    assert ["joined as prose" in warning.message for warning in corpus.warnings] == [True] * warning_count


def test_user_fields_are_verbatim_with_empty_defaults():
    corpus = read_config_corpus("sentences: [{text: Piove., fields: {Item: 01, prime: no}}, {text: Tace.}]")
    assert [sentence.user_columns for sentence in corpus.sentences] == [
        {"Item": "01", "prime": "no"},
        {"Item": "", "prime": ""},
    ]


def test_config_in_legacy_encoding_emits_warning():
    Path("config.yaml").write_text("sentences: [{genre: a, text: La città è più vuota.}]", "cp1252")
    (warning,) = read_study([Path("config.yaml")])[1].warnings
    assert all(part in warning.message for part in ("config.yaml", "cp1252", "città", "UTF-8"))


@pytest.mark.parametrize("word", ["Serena", "serena"])
def test_canonical_order_determines_line_initial_case(word):
    corpus = read_inline_corpus(f"noncanonical: Ride / Serena la luna., canonical: La luna ride {word}.")
    assert corpus.sentences[0].versions[0].text == f"Ride {word} la luna."
    assert not corpus.warnings


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("text: La via e' vuota.", "accent in e'."),
        ("text: Ride / Serena la luna.", '"Serena" starts a verse line'),
        ("noncanonical: Il libro l'ho letto., canonical: Ho letto il libro.", 'non-canonical has "l"'),
        ("noncanonical: La neve scende., canonical: la neve scende", "same order"),
        ("canonical: La neve scende.", "only its canonical order"),
    ],
)
def test_warning_has_sentence_id(fields, expected):
    (warning,) = read_inline_corpus(fields).warnings
    assert warning.sentence_id == "s"
    assert expected in warning.message


def test_non_accent_apostrophes_emit_no_warning():
    assert not read_inline_corpus("text: \"Da' un po' di 'vita vera' a de' fiori.\"").warnings


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("text: Sera dopo sera., targets: [sera]", 'target "sera" occurs twice; write sera#1 or sera#2.'),
        ("text: Sera dopo sera., targets: [sera#3]", "does not exist"),
        ("text: La città tace., targets: [citta]", "did you mean città"),
        ("text: Tace l'anima., targets: [l'anima]", "is 2 words"),
        ("text: Il gatto <mask> sul divano.", "targets: [dorme]"),
        ("text: Piove., analysis: {piove: VERBO}", "did you mean VERB"),
        ("text: Piove., analysis: {piove: VERB Number=Singular}", "Number"),
        ("text: Piove., canonical: Piove.", "both text and canonical"),
        ("non-canonical: Piove.", "did you mean noncanonical"),
        ("text: [Piove]", "as a list"),
        ("text: '...'", "no words"),
        ("text: PerchÃ© tace.", "wrong encoding"),
        ("text: Piove., structure: OVS", "a custom column under fields"),
        ("text: Piove., fields: {structure: [OVS]}", "one text"),
        ("source: mine", "no sentence"),
        pytest.param("text: " + "neve " * 2000, "limit of 5,000", id="long"),
    ],
)
def test_invalid_sentence_error_starts_with_location(fields, expected):
    with pytest.raises(ClozeitError) as error:
        read_inline_corpus(fields)
    (message,) = error.value.problems
    assert message.startswith('config.yaml, line 2 (id "s"): ')
    assert expected in message


def test_long_context_is_not_truncated():
    assert (
        len(read_inline_corpus(f"text: Piove., before: {'l’ anima ' * 700}").sentences[0].before.split())
        == 700
    )


def test_all_errors_are_reported_together():
    Path("a.csv").write_text("id,genre,text,targets\np1,news,Piove.,\np2,news,Nevica.,neve\n")
    Path("list.txt").write_text("di 90\nche molte\nla 70\nun 60\n")
    with pytest.raises(ClozeitError) as error:
        read_config_corpus(
            "top-k: 5\ncorpus: [a.csv, {path: b.csv, gnre: x}, aa.csv]\nfrequency: {list: list.txt}\n"
            "sentences:\n  - {id: p1, genre: news, text: Tace.}"
        )
    expected = [
        "top_k",
        "gnre",
        "a.csv, row 3",
        "did you mean a.csv",
        "also at a.csv, row 2",
        "list.txt, row 2",
    ]
    assert len(error.value.problems) == len(expected)
    assert all(part in str(error.value) for part in expected)


def test_empty_study_raises():
    with pytest.raises(ClozeitError, match="has no sentences"):
        read_config_corpus("sentences:\n")


def test_study_over_sentence_limit_raises(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SENTENCES", 1)
    with pytest.raises(ClozeitError, match="more than 1 sentences"):
        read_config_corpus("sentences: [{text: Piove.}, {text: Nevica.}]")


def test_poetic_apocope_is_not_respelled():
    (warning,) = read_inline_corpus("text: Se vuo' venir io vorre' la liberta'.").warnings
    assert warning.message.endswith(": liberta' as libertà.")


@pytest.mark.parametrize(
    "text, joined",
    [
        ("Il gatto dorme.La luna tace.", "dorme.La"),
        ("Chi è?È la luna.", "è?È"),
        ("Disse: «Vieni».Poi tacque.", "Vieni».Poi"),
        ("Il gatto dorme,la luna tace.", "dorme,la"),
        ("Aspetta un po';è tardi.", "po';è"),
        ("Disse:«Vieni».", "Disse:«Vieni"),
        ("Alle 10:30, dice «Il Sole», costava 3,5 euro.", None),
        ("Le FF.SS. e la Rossi S.p.A. perdono 13.500 euro, dice repubblica.it.", None),
    ],
)
def test_missing_space_after_punctuation_emits_warning(text, joined):
    corpus = read_study([], {"sentences": [{"genre": "news", "text": text}]})[1]
    assert corpus.sentences[0].versions[0].text == text
    actual = [
        warning.message.split('"')[1] for warning in corpus.warnings if "space seems" in warning.message
    ]
    assert actual == ([joined] if joined else [])
