import re
import unicodedata

import conllu as library
import pytest

from clozeit.config.sources import CorpusEntry
from clozeit.core.errors import ClozeitError
from clozeit.corpus.readers.formats import read_non_sheet_corpus
from clozeit.italian.orthography.words import split_word_forms
from clozeit.schema.records import Analysis

RAIN = "1 Piove piovere VERB 0 root; 2 forte forte ADV 1 advmod _ SpaceAfter=No; 3 . . PUNCT 1 punct"


def test_multiword_token_has_analysis_of_main_word(import_file, build_conllu):
    rows = """1 Vuole volere AUX 2 aux; 2-4 dirglielo; 2 dir dire VERB 0 root VerbForm=Inf;
        3 glie gli PRON 2 iobj; 4 lo lo PRON 2 obj; 5-6 nel; 5 in in ADP 7 case;
        6 il il DET 7 det Gender=Masc; 6.1 va andare VERB; 7 bosco bosco NOUN 2 obl; 8 . . PUNCT 2 punct"""
    (sentence,), _ = import_file(
        build_conllu(rows, sent_id="s1", text="Vuole dirglielo nel bosco."), "a.conllu"
    )
    (version,) = sentence.versions
    assert (sentence.id, version.order, version.text) == ("s1", "unspecified", "Vuole dirglielo nel bosco.")
    assert version.gold == (
        Analysis("AUX", "volere", "", "aux", 1),
        Analysis("VERB", "dire", "VerbForm=Inf", "root", None),
        Analysis("ADP", "in", "Gender=Masc", "case", 3),
        Analysis("NOUN", "bosco", "", "obl", 1),
    )


def test_each_form_of_compound_token_has_analysis(import_file, build_conllu):
    rows = """1 La il DET 2 det; 2 baby-sitter baby-sitter NOUN 3 nsubj; 3 ama amare VERB 0 root;
        4 l' il DET 5 det _ SpaceAfter=No; 5 O.N.U. O.N.U. PROPN 3 obj"""
    (sentence,), _ = import_file(build_conllu(rows), "a.conllu")
    gold = sentence.versions[0].gold
    assert [word.upos for word in gold] == ["DET", "NOUN", "NOUN", "VERB", "DET", "X", "X", "X"]
    assert [(word.lemma, word.head) for word in gold[:3]] == [("il", 2), ("baby", 2), ("sitter", 3)]


def test_unspaced_tokens_are_one_form(import_file, build_conllu):
    rows = "1 Porta portare VERB 0 root _ SpaceAfter=No; 2 mi mi PRON 1 iobj; 3 pane pane NOUN 1 obj"
    (sentence,), _ = import_file(build_conllu(rows), "a.conllu")
    assert sentence.versions[0].text == "Portami pane"
    assert [word.lemma for word in sentence.versions[0].gold] == ["portare", "pane"]


@pytest.mark.parametrize(
    ("spaced", "clean"),
    [
        ("Tace l’ anima , poi ( forse ) canta .", "Tace l'anima, poi (forse) canta."),
        ('Legge " il Mattino " e " Oggi " .', 'Legge "il Mattino" e "Oggi".'),
        ('era tardi " .', 'era tardi".'),
        ("Qual se' tu ch' io vedo ?", "Qual se' tu ch'io vedo?"),
    ],
)
def test_tokenizer_spaces_are_removed(import_texts, build_conllu, spaced, clean):
    rows = ";".join(f"{index} {form}" for index, form in enumerate(spaced.split(), 1))
    assert import_texts(build_conllu(rows, text=spaced), "a.conllu") == [clean]


def test_line_capitals_are_lowercased_except_in_proper_nouns(import_file, build_conllu):
    rows = """1 Ride ridere VERB 0 root _ Verso=1; 2 Serena sereno ADJ 1 xcomp _ Verso=2;
        3 Rosa Rosa PROPN 1 nsubj _ Verso=3"""
    (sentence,), _ = import_file(build_conllu(rows), "a.conllu")
    assert (sentence.versions[0].text, sentence.verse) == ("Ride serena Rosa", True)


def test_unannotated_file_has_no_gold_analysis(import_file, build_conllu):
    (sentence,), _ = import_file(build_conllu("1 Piove; 2 forte"), "a.conllu")
    assert (sentence.versions[0].gold, sentence.construction, sentence.verse) == (None, "", False)


def test_unusable_sentences_are_counted_by_reason(import_file, build_conllu):
    long_rows = ";".join(f"{index} va andare VERB 0 root" for index in range(1, 202))
    content = (
        build_conllu(RAIN)
        + build_conllu(RAIN, text="Nevica forte.") * 2
        + build_conllu("1 Il; 2 <mask>")
        + build_conllu(long_rows)
    )
    sentences, skipped = import_file(content + build_conllu("1 ..."), "a.conllu")
    assert len(sentences) == 1
    assert {reason.split()[0]: count for reason, count in skipped.items()} == {
        "its": 2,
        "containing": 1,
        "too": 1,
        "without": 1,
    }


def test_duplicate_or_missing_ids_become_unique(import_file, build_conllu):
    content = build_conllu(RAIN, sent_id="a") * 2 + build_conllu(RAIN) + build_conllu(RAIN, sent_id="7")
    ids = [sentence.id for sentence in import_file(content, "train.conllu")[0]]
    assert ids[:2] == ["a", "a~2"]
    assert [(id_.split("-")[0], id_.split("-")[-1]) for id_ in ids[2:]] == [("train", "3"), ("train", "7")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_are_read(import_texts, build_conllu, encoding):
    content = build_conllu("1 Città; 2 più; 3 là").replace("\n", "\r\n").rstrip()
    assert import_texts(content, "treebank", encoding=encoding) == ["Città più là"]


@pytest.mark.parametrize(("old", "new"), [("2\tforte\t", "2 forte "), ("2\tforte", "5\tforte")])
def test_malformed_row_error_has_line_number(import_file, build_conllu, old, new):
    with pytest.raises(ClozeitError, match=r"a\.conllu, line 3: .*forte"):
        import_file(build_conllu(RAIN, sent_id="s").replace(old, new), "a.conllu")


def strip_inner_accents(text):
    """Remove word-internal accents, most of which normalization drops as editorial stress marks."""
    return re.sub("[\u0300-\u0302](?=\\w)", "", unicodedata.normalize("NFD", text))


@pytest.mark.parametrize("directory", ["vit", "old", "markit"])
def test_public_treebanks_agree_with_the_conllu_library(test_data, directory):
    (path,) = (test_data / "data/treebanks" / directory).glob("*.conllu")
    sentences, skipped = read_non_sheet_corpus(
        path, path.name, "conllu", CorpusEntry(path=path.name, genre="news")
    )
    trees = library.parse(path.read_text(encoding="utf-8"))
    assert (len(sentences), skipped) == (len(trees), [])
    for sentence, tree in zip(sentences, trees, strict=True):
        (version,) = sentence.versions
        assert strip_inner_accents(version.text).replace(" ", "") == strip_inner_accents(
            re.sub("[‘’]", "'", tree.metadata["text"]).replace("perchè", "perché")
        ).replace(" ", "")
        analyses = zip(split_word_forms(version.text), version.gold, strict=True)
        nouns = (
            strip_inner_accents(f"{form.word} {word.lemma}") for form, word in analyses if word.upos == "NOUN"
        )
        multiword_ids = {
            index
            for token in tree
            if isinstance(token["id"], tuple)
            for index in range(token["id"][0], token["id"][2] + 1)
        }
        for token in tree.filter(upos="NOUN"):
            if token["form"].isalpha() and token["id"] not in multiword_ids:
                expected = strip_inner_accents(f"{token['form']} {token['lemma']}")
                assert expected in nouns, sentence.id  # consumes them in order
