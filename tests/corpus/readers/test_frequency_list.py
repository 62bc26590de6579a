import csv
import re

import openpyxl
import pytest

from clozeit.config.sources import FileSource
from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_study
from clozeit.corpus.readers.frequency_list import read_frequency_list

COUNTS = {"di": 1_234_567, "l'": 45_000, "città": 1_377, "null": 980, "ermo": 2}


@pytest.fixture
def read_list(tmp_path):
    def read_list(text):
        (tmp_path / "list.txt").write_text(text, "utf-8")
        frequency_list = read_frequency_list(FileSource(path=str(tmp_path / "list.txt")))
        return frequency_list.kind, frequency_list.values

    return read_list


@pytest.mark.parametrize("thousands", ["", ".", ",", " ", "\xa0", "'"])
@pytest.mark.parametrize("separator", ["\t", ";", ",", " "])
@pytest.mark.parametrize("step", [1, -1], ids=["word first", "count first"])
@pytest.mark.parametrize("header", [[], [("Parola", "Frequenza")]], ids=["bare", "header"])
def test_counts_are_independent_of_notation(read_list, thousands, separator, step, header):
    rows = header + [(word, f"{count:,}".replace(",", thousands)) for word, count in COUNTS.items()]
    assert read_list("\n".join(separator.join(row[::step]) for row in rows)) == ("counts", COUNTS)


@pytest.mark.parametrize(
    ("text", "kind", "values"),
    [
        ("di 1\nche 2\nneve 3", "ranks", {"di": 1, "che": 2, "neve": 3}),
        ("di 3\nche 2\nneve 1", "counts", {"di": 3, "che": 2, "neve": 1}),
        ("rango;parola\n1;di\n1.377;neve\n2.000;Neve", "ranks", {"di": 1, "neve": 1377}),
        ("di PRE 9\nla DET 5\nla PRON 4", "counts", {"di": 9, "la": 9}),
        ("porta,NOUN,40\nporta,VERB,40\nneve,NOUN,12", "counts", {"porta": 80, "neve": 12}),
        ("la,X,9\nla,Y,9\nche,X,7\nche,Y,7\nun,X,2", "counts", {"la": 9, "che": 7, "un": 2}),
        ("la,X,9\nla,Y,9\nche,X,7\nche,Y,7\nun,X,2\nun,Y,1", "counts", {"la": 18, "che": 14, "un": 3}),
        ("word,freq,cd\ndi,900,800\nla,700,600", "counts", {"di": 900, "la": 700}),
        ("word,count,zipf_form,zipf_lemma\ndi,9,7,7\nla,5,6,7", "counts", {"di": 9, "la": 5}),
        ("Lista di frequenza\n\ndi 90 1\n5 80 2\nla 70 3", "counts", {"di": 90, "5": 80, "la": 70}),
        ("word,count\ndi,9\ncount,word\n5,la", "counts", {"di": 9, "la": 5}),
        ("di 9\n\xa0\nla 5", "counts", {"di": 9, "la": 5}),
        ("1 di 900\n2 che 800\n3 neve 100", "counts", {"di": 900, "che": 800, "neve": 100}),
        ("di 1 900\nche 2 800\nneve 3 100", "counts", {"di": 900, "che": 800, "neve": 100}),
        ("word;per million\ndi;2,869\nneve;0,259", "counts", {"di": 2.869, "neve": 0.259}),
        ("word,fpmw\ndi,2.8690\nneve,1.259", "counts", {"di": 2.869, "neve": 1.259}),
        ("Lista del 2020\n\nroma\t50\nRoma\t20\nL’\t9\nmai\t0", "counts", {"roma": 70, "l'": 9}),
        ("word,count\ndi,9\nla,8\nun,3\nTotale,20", "counts", {"di": 9, "la": 8, "un": 3}),
        ('di\t9\n"\t8\nla\t7\n"\t3', "counts", {"di": 9, '"': 11, "la": 7}),
    ],
)
def test_list_layout_is_detected(read_list, text, kind, values):
    assert read_list(text) == (kind, values)


@pytest.mark.parametrize(
    ("kind", "numbers"),
    [("ranks", [5, 900, 1, 60000, 9, 3000, 40000]), ("counts", [8000, 90, 9000, 1, 7000, 40, 2])],
)
def test_kind_of_alphabetical_list_is_inferred_from_words(read_list, kind, numbers):
    words = ["che", "cielo", "di", "ermo", "la", "neve", "vespro"]
    assert (
        read_list("\n".join(f"{word} {number}" for word, number in zip(words, numbers, strict=True)))[0]
        == kind
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("word;count\ndi;1.234.567\nla;1.37", "row 3.*for decimals"),
        ("word;count\ndi;1.377\nla;1.37\nun;980", "lost their last zeros"),
        ("word,count\ndi,9\nla,\nun,3", 'row 3: "" for "la"'),
        ("word,count,pos\ndi,1,377,X\nla,900,Y", "row 2.*more cells"),
        ("porta,40\nporta,40\nneve,12", 'row 2: the row repeats "porta".*row 1'),
        ("word,count\ndi,9\nla,-3", "not a count"),
        ("xqa 5\nxqb 70\nxqc 900", "counts or ranks"),
        ("di\nche\nla", 'no row names the columns.*"di"'),
        ("lemma;freq;forma;freq\nneve;15;neve;12\nneve;15;nevi;3", "column B.*column D.*both name count"),
        ("Parola;Frequenza;;Parola;Frequenza\ndi;1000;;neve;12", "both name word"),
        ("di;1000;;neve;12\nche;900;;tetti;9", "no row names the columns"),
        ("ID\tITALIAN\tIT_FREQ\tIT_CD\n71\tcasa\t900\t80\n35\tneve\t400\t15", '"ITALIAN", "IT_FREQ"'),
        ("w,count\ndi,9\nla,NOUN,8\nun,7", "row 3.*more cells"),
        ("perchÃ© 9\ncittÃ 5", "wrong encoding"),
    ],
)
def test_ambiguous_list_is_rejected(read_list, text, expected):
    with pytest.raises(ClozeitError, match=expected):
        read_list(text)


def test_list_is_read_from_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [("forma", "occorrenze"), *COUNTS.items(), (True, 1)]:
        book.active.append(row)
    book.save(tmp_path / "list.xlsx")
    assert read_frequency_list(FileSource(path=str(tmp_path / "list.xlsx"))).values == COUNTS | {"vero": 1}


def test_workbook_counts_use_stored_values_across_merged_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [("forma", "pos", "freq"), ("porta", "N", 50), (None, "V", 70), ("di", "P", 381.456)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active["C4"].number_format = "0"
    book.save(tmp_path / "a.xlsx")
    assert read_frequency_list(FileSource(path=str(tmp_path / "a.xlsx"))).values == {
        "porta": 120,
        "di": 381.456,
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("word;count\ndi;9\n;8\nla;7", "row 3"),
        ("word,pos,count\nporta,N,40\nporta,V,40\nneve,N,12", "added up"),
        ("di;n/a\nla;9\nun;7", '"di n/a" is above'),
        ("word;count;;\ndi;9;;neve\nla;7", 'column D contains "neve"'),
        ("word;count\nperché;90\ncittà;70\npiù;60", "read as cp1252"),
    ],
)
def test_inferred_or_skipped_content_emits_warning(tmp_path, text, expected):
    (tmp_path / "a.csv").write_text(text, "cp1252")
    study = {"sentences": {"genre": "a", "text": "Piove."}, "frequency": {"list": str(tmp_path / "a.csv")}}
    (warning,) = read_study([], study)[1].warnings
    assert expected in warning.message


def test_opensubtitles_counts_match_file(test_data):
    path = test_data / "data/frequency/opensubtitles/it_50k.txt"
    actual = read_frequency_list(FileSource(path=str(path)))
    entries = [line.split() for line in path.read_text("utf-8").splitlines()]
    # An elided entry, such as dov'e, counts once for each of its words.
    entries = [(re.split(r"(?<=\w)'(?=\w)", entry), int(count)) for entry, count in entries]
    assert actual.kind == "counts"
    assert actual.values["e"] == sum(count for words, count in entries if words[-1] == "e")
    assert sum(actual.values.values()) == sum(len(words) * count for words, count in entries)


def test_flexit_counts_a_form_once_for_all_its_analyses(test_data):
    path = test_data / "data/frequency/flexit/Flex_it_nouns.csv"
    expected = {}
    for row in csv.DictReader(path.read_text("utf-8").splitlines()):
        expected.setdefault(row["Form"], set()).add(int(row["Freq"]))
    assert read_frequency_list(FileSource(path=str(path))).values == {
        word: sum(counts) for word, counts in expected.items()
    }


@pytest.mark.parametrize(
    "text",
    [
        "Forma;Freq. relativa;Freq. assoluta\ndi;0,5;1.377\nche;0,01;20",
        "word,Lg10WF,n\ndi,3,1377\nche,1,20",
        "di: 1377\nche: 20",
    ],
)
def test_count_column_is_detected(read_list, text):
    assert read_list(text) == ("counts", {"di": 1377, "che": 20})


@pytest.mark.parametrize("header", ["log_freq", "Freq (log)", "log freq per million"])
def test_logarithms_are_not_read_as_counts(read_list, header):
    with pytest.raises(ClozeitError, match="no row names the columns that are needed: count"):
        read_list(f"word,{header}\ndi,5.1\nche,4.2")


def test_apostrophes_become_accents_in_unaccented_list(read_list):
    assert list(read_list("e' 90\nl' 80\nperche' 70\npo' 60\nCITTA' 50")[1]) == [
        "è",
        "l'",
        "perché",
        "po'",
        "città",
    ]


def test_apostrophe_spelling_is_normalized_in_accented_list(read_list):
    assert list(read_list("è 90\nperche' 70")[1]) == ["è", "perché"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lemma;freq;forma;n\nneve;15;neve;12\nneve;15;nevi;3", "must be the lemma's"),
        ("word;count;word.1;count.1\ndi;1000;neve;12\nche;900;tetti;9", 'more words under "word.1"'),
    ],
)
def test_unread_column_reveals_invalid_list(read_list, text, expected):
    with pytest.raises(ClozeitError, match=expected):
        read_list(text)


def test_form_counts_allow_lemma_column(read_list):
    assert read_list("lemma;forma;freq\nneve;neve;12\nneve;nevi;3") == ("counts", {"neve": 12, "nevi": 3})


def test_merged_count_cell_is_counted_once(tmp_path):
    book = openpyxl.Workbook()
    for row in [("forma", "pos", "freq"), ("porta", "N", 120), (None, "V"), ("la", "D", 7), ("la", "P", 7)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "a.xlsx")
    assert read_frequency_list(FileSource(path=str(tmp_path / "a.xlsx"))).values == {"porta": 120, "la": 14}
