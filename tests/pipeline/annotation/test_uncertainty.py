"""Ambiguous words: each is analyzed correctly or flagged as uncertain, and the user can correct the list."""

import pandas as pd
import pytest

from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_study
from clozeit.output.results.csv_files import write_csv
from clozeit.pipeline.annotation.targets import annotate_corpus
from clozeit.planning.checks import check_study_config
from clozeit.schema.records import Analysis, Corpus, Sentence, SentenceVersion

HEADLINE = "IL GOVERNO APPROVA LA LEGGE SULLE PENSIONI"
VERSE_LINE = "La nebbia a gl'irti colli piovigginando sale, e sotto il maestrale urla e biancheggia il mar."


def annotate_text(text, verse=False, gold=None):
    return annotate_corpus(
        Corpus((Sentence("s", "any", (SentenceVersion("unspecified", text, gold),), verse=verse),))
    )


@pytest.mark.parametrize(
    ("text", "verse", "expected"),
    [
        (HEADLINE, False, "GOVERNO NOUN governo; APPROVA VERB approvare; SULLE ADP su"),
        ("LA BORSA DI MILANO CHIUDE IN CALO", False, "MILANO PROPN MILANO; CHIUDE VERB chiudere"),
        ("CROLLA IL PONTE SUL FIUME", False, "PONTE NOUN ponte"),
        ("IL LUPO TORNA A ROMA", False, "LUPO NOUN lupo; ROMA PROPN ROMA"),
        ("La NATO ha chiesto aiuto.", False, "NATO PROPN NATO"),
        ("Gatti e cani dormono insieme.", False, "Gatti NOUN gatto"),
        ("Il nonno è stato male dopo pranzo.", False, "stato VERB stare"),
        ("Il ponte è stato chiuso ieri.", False, "stato AUX essere"),
        ("Sempre caro mi fu quest'ermo colle.", True, "colle NOUN colle"),
        ("Sempre caro mi fu quest'ermo colle.", False, "colle NOUN colle"),
        ("Salimmo colle scarpe rotte.", False, "colle ADP con"),
        ("Ove il mio corpo fanciulletto giacque.", True, "giacque VERB giacere"),
        ("E queta sovra i tetti posa la luna.", True, "sovra ADP sopra"),
        ("Ei fu.", True, "Ei PRON egli"),
        (VERSE_LINE, True, "urla VERB urlare"),
        ("Forse perché della fatal quïete tu sei l'immago.", True, "quïete NOUN quiete"),
        ("Il verde melograno da' bei vermigli fior.", True, "verde ADJ verde"),
    ],
)
def test_ambiguous_word_gets_expected_analysis(text, verse, expected):
    forms = annotate_text(text, verse).word_forms.set_index("word")
    for word, upos, lemma in map(str.split, expected.split(";")):
        assert (forms.upos[word], forms.lemma[word]) == (upos, lemma)
        assert forms.is_target[word] == (upos in ("NOUN", "PROPN", "VERB", "ADJ"))


@pytest.fixture(scope="module")
def verse_annotation():
    return annotate_text(VERSE_LINE, verse=True)


@pytest.fixture
def uncertain_words(verse_annotation):
    return verse_annotation.doubtful_words.set_index("word")


def test_uncertain_word_is_flagged_with_its_best_alternative(uncertain_words):
    assert {uncertain_words.lemma["colli"], uncertain_words.runner_up_lemma["colli"]} == {"colle", "collo"}
    assert set(uncertain_words.text) == {VERSE_LINE}


def test_lowercase_word_has_no_proper_noun_alternative(uncertain_words):
    assert "PROPN" not in set(uncertain_words.runner_up_upos)


def test_only_ambiguous_words_are_flagged(uncertain_words):
    assert "sale" in uncertain_words.index
    assert "nebbia" not in uncertain_words.index


def test_uncertain_words_are_sorted_by_error_probability(uncertain_words):
    assert uncertain_words.doubt.is_monotonic_decreasing


def test_doubtful_column_matches_the_list(verse_annotation, uncertain_words):
    forms, targets = verse_annotation.word_forms, verse_annotation.targets
    assert set(forms.word[forms.doubtful]) == set(uncertain_words.index)
    assert set(targets.word[targets.doubtful]) == set(uncertain_words.index[uncertain_words.is_target])


def test_uncertain_non_target_is_flagged():
    actual = annotate_text("Sempre caro mi fu quest'ermo colle.", verse=True).doubtful_words.set_index("word")
    assert (actual.is_target["fu"], actual.runner_up_upos["fu"]) == (False, "VERB")


def test_gold_analysis_is_never_flagged():
    gold = (Analysis("ADJ", "ermo"), Analysis("NOUN", "colle"))
    assert annotate_text("Ermo colle.", gold=gold).doubtful_words.empty


@pytest.fixture
def load_corpus(tmp_path, monkeypatch):
    """A function that loads a corpus of one line of verse, with ``rows`` as its analyses file."""
    monkeypatch.chdir(tmp_path)
    config = tmp_path / "config.yaml"

    def load(rows, name="analyses.csv", extra_fields=""):
        if isinstance(rows, str):
            (tmp_path / name).write_text(rows, "utf-8")
        elif name.endswith("xlsx"):
            rows.to_excel(tmp_path / name, index=False)
        else:
            write_csv([rows], tmp_path / name)
        sentence = f'{{id: m1, genre: poetry, text: "{VERSE_LINE}"{extra_fields}}}'
        config.write_text(f"analyses: {name}\nsentences: [{sentence}]", "utf-8")
        return read_study([config])[1]

    return load


@pytest.fixture(params=["analyses.csv", "analyses.xlsx"])
def analyses_name(request):
    return request.param


@pytest.fixture
def corrected_corpus(load_corpus, verse_annotation, analyses_name):
    """The corpus with a copy of its doubtful_words table, edited in two cells, as the analyses file."""
    rows = verse_annotation.doubtful_words.assign(sentence_id="m1").set_index("target_id")
    rows.loc["colli#1", "lemma"] = "colle"
    rows.loc["sale#1", "upos"] = "verb"
    return load_corpus(rows.reset_index(), analyses_name)


def test_correction_overrides_the_tagger(corrected_corpus):
    annotation = annotate_corpus(corrected_corpus)
    word = annotation.targets.set_index("word").loc["colli"]
    assert list(word[["upos", "lemma", "analysed_by", "doubtful"]]) == ["NOUN", "colle", "user", False]
    assert annotation.doubtful_words.empty


def test_corrected_upos_discards_stale_fields(corrected_corpus):
    # The row still has the lemma and the features of the noun.
    word = annotate_corpus(corrected_corpus).targets.set_index("word").loc["sale"]
    assert (word.upos, word.lemma) == ("VERB", "salire")
    assert "Person=3" in word.feats
    assert "Gender" not in word.feats


def test_analyses_file_has_a_checksum(corrected_corpus, analyses_name):
    assert analyses_name in corrected_corpus.checksums


def test_unchanged_corrections_emit_warning(corrected_corpus, uncertain_words):
    message = annotate_corpus(corrected_corpus).warnings.message.iloc[-1]
    assert f"unchanged in {len(uncertain_words) - 2} rows" in message


def test_correction_accepts_multivalued_features(load_corpus):
    (sentence,) = load_corpus(
        'sentence_id,target_id,feats\nm1,colli,"number=Sing,Plur|Gender=Masc"'
    ).sentences
    assert sentence.corrections == {"colli#1": Analysis(feats="Gender=Masc|Number=Plur,Sing")}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("m2,colli#1,colli,,NOUN,", "no sentence with this id"),
        ("m1,monti#1,monti,,NOUN,", "not in the sentence"),
        ("m1,colli#2,colli,,NOUN,", "occurs once"),
        ("m1,colli#1,sale,,NOUN,", "not that of target_id"),
        ("m1,colli#1,colli,Cigni dai lunghi colli,NOUN,", "the sentence is now"),
        ("m1,colli#1,colli,,NOME,", "not in Universal Dependencies"),
        ("m1,colli#1,colli,,NOUN,Numero=Plur", "did you mean Number"),
        ("m1,colli#1,colli,,,", "gives no upos"),
        ("m1,sale#1,sale,,NOUN,", "another analysis at analyses.csv, row 2"),
        ("m1,mar#1,mar,,NOUN,", "also in the analysis at"),
    ],
)
def test_invalid_correction_raises_error_with_location(load_corpus, row, message):
    rows = f"sentence_id,target_id,word,text,upos,feats\nm1,sale#1,sale,,VERB,\n{row}"
    with pytest.raises(ClozeitError, match=f"analyses.csv, row 3 .*{message}"):
        load_corpus(rows, extra_fields=', analysis: "mar: NOUN"')


def test_analyses_file_in_results_directory_is_rejected(load_corpus, tmp_path):
    load_corpus(pd.DataFrame(columns=["sentence_id", "target_id"]), "results/doubtful_words.csv")
    (error,) = map(str, check_study_config([tmp_path / "config.yaml"], {})[1])
    assert "is where a run writes a result" in error
