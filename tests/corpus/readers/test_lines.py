"""Each word's poem, line and stanza. The verse is model-written, except that of the public editions."""

import re
from xml.etree import ElementTree

import pytest

from clozeit.config.sources import CorpusEntry
from clozeit.corpus.loader import read_study
from clozeit.corpus.readers.formats import read_non_sheet_corpus
from clozeit.italian.orthography.words import split_word_forms


def list_positions(sentence):
    return [position for excerpt in sentence.excerpts for position in excerpt.word_positions]


def locate_words(sentences):
    """Return (poem, word, line position) for each word of ``sentences``."""
    words = [form.word for sentence in sentences for form in split_word_forms(sentence.versions[0].text)]
    locations = [
        (excerpt.document, position)
        for sentence in sentences
        for excerpt in sentence.excerpts
        for position in excerpt.word_positions
    ]
    return [(poem, word, position) for word, (poem, position) in zip(words, locations, strict=True)]


def list_line_ends(sentences):
    return [
        (poem, position.line.number, word)
        for poem, word, position in locate_words(sentences)
        if position.is_last
    ]


def list_line_numbers(sentences):
    return [(number, word) for _, number, word in list_line_ends(sentences)]


def build_tei(body):
    return f"<TEI><text><body>{body}</body></text></TEI>"


def build_verse_lines(*texts):
    return "".join(f"<l>{text}</l>" for text in texts)


def load_inline_sentences(*sentences):
    return read_study([], {"sentences": [{"genre": "poetry"} | fields for fields in sentences]})[1].sentences


SERA = """Sera

Scende la sera. Sopra i neri
Tetti la luna tace;

E l'acqua del fosso
Riposa. Dorme il borgo.
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_sentence_boundary_may_be_inside_line(import_file, ending):
    sentences, _ = import_file(SERA.replace("\n", ending))
    assert sentences[1].versions[0].text == "Sopra i neri tetti la luna tace; e l'acqua del fosso riposa."
    assert list_line_ends(sentences) == [
        ("Sera", 1, "neri"),
        ("Sera", 2, "tace"),
        ("Sera", 3, "fosso"),
        ("Sera", 4, "borgo"),
    ]
    positions = {word: position for _, word, position in locate_words(sentences)}
    assert [positions[word].position for word in ("Sopra", "tetti", "acqua", "Dorme")] == [4, 1, 3, 2]
    assert [positions[word].line.stanza for word in ("tace", "acqua")] == [1, 2]
    assert positions["tetti"].line.text == "Tetti la luna tace;"


def test_only_titles_start_new_poems(import_file):
    book = "SERA\n\nI\n\nScende la sera\nsui tetti.\n\nII\n\nDorme il borgo\nnel buio.\n\n"
    book += "SERA\n\nTace la luna\nsul fosso.\n"
    assert list_line_ends(import_file(book)[0])[3:] == [
        ("SERA", 4, "buio"),
        ("SERA (2)", 1, "luna"),
        ("SERA (2)", 2, "fosso"),
    ]


@pytest.mark.parametrize(
    "titles, names",
    [
        (("I", "II"), ["I", "II"]),
        (("VIAGGIO\n\nCanto I", "Canto II"), ["VIAGGIO, Canto I", "VIAGGIO, Canto II"]),
    ],
)
def test_numbered_poems_restart_line_numbers(import_file, titles, names):
    book = "".join(f"{title}\n\nScende la sera\nsui tetti.\n\n" for title in titles)
    assert list_line_ends(import_file(book)[0])[1::2] == [(name, 2, "tetti") for name in names]


def test_untitled_poem_uses_file_name_with_printed_line_numbers(import_file):
    text = "Scende la sera\nsui tetti del borgo   105\ne tace la luna[1]\nsull'acqua del fos-\nso che dorme."
    assert list_line_ends(import_file(text, "notte.txt")[0]) == [
        ("notte", 104, "sera"),
        ("notte", 105, "borgo"),
        ("notte", 106, "luna"),
        ("notte", 107, "fosso"),
        ("notte", 108, "dorme"),
    ]


LONG_STANZA = """E mentre il vento passa lento sopra i campi abbandonati della valle,
la vecchia chiude piano le sue imposte e conta ad una ad una le stelle,
e nessuno la vede, nessuno la chiama dal fondo della strada."""
WRAPPED_NOTE = """Questi versi furono scritti in una sera di novembre, quando il poeta
era tornato da poco al paese e non aveva ancora ripreso le abitudini
di un tempo."""


@pytest.mark.parametrize(
    "long_lines, is_first, expected, expected_message",
    [
        (LONG_STANZA, False, [1, 2, 6, 7], "below count"),
        (LONG_STANZA, True, [4, 5, 6, 7], "below count"),
        (WRAPPED_NOTE, False, [1, 2, 3, 4], "below do not count"),
        (WRAPPED_NOTE.replace("\n", " "), True, [1, 2, 3, 4], "below do not count"),
    ],
    ids=range(4),
)
def test_stanza_skipped_as_prose_keeps_line_numbers(
    import_corpus, long_lines, is_first, expected, expected_message
):
    blocks = ["Scende la sera\nsui tetti.", "Dorme il borgo\nnel buio."]
    blocks.insert(0 if is_first else 1, long_lines)
    corpus = import_corpus("SERA\n\n" + "\n\n".join(blocks), verse=True)
    assert [number for number, _ in list_line_numbers(corpus.sentences)] == expected
    assert ["prose" in row.reason for row in corpus.skipped if row.sentences] == [True]
    (warning,) = corpus.warnings
    assert f"line {3 if is_first else 6} was left out" in warning.message
    assert expected_message in warning.message


def test_double_spaced_verse_is_one_stanza(import_file):
    sentences, _ = import_file("Scende la sera\n\nsui tetti del borgo\n\ne tace la luna.")
    assert {(position.line.number, position.line.stanza) for position in list_positions(sentences[0])} == {
        (1, 1),
        (2, 1),
        (3, 1),
    }


def test_slashes_in_a_text_file_end_lines(import_file):
    sentences, _ = import_file("Scende la sera / sui tetti. Dorme / il borgo // e tace.\n")
    assert list_line_numbers(sentences) == [(1, "sera"), (2, "Dorme"), (3, "borgo"), (4, "tace")]
    assert list_positions(sentences[-1])[-1].line.stanza == 2


def test_tei_line_numbers_account_for_shared_or_skipped_lines(import_file):
    body = (
        '<div type="poesia"><head>Dialogo</head><sp><l>Scende la sera</l><l part="I">sui tetti?</l></sp>'
        '<sp><l part="F">Scende, e dice</l><l><foreign>requiem aeternam</foreign></l><l>al borgo.</l>'
        "<l>. . . . . .</l><l>Tace la luna.</l></sp></div>"
    )
    sentences, _ = import_file(build_tei(body), "book.xml")
    assert list_line_numbers(sentences) == [(1, "sera"), (2, "dice"), (4, "borgo"), (6, "luna")]
    assert list_positions(sentences[0])[-1].line.text == "sui tetti? Scende, e dice"


@pytest.mark.parametrize(
    "printed_numbers, expected", [(("", "10", ""), [9, 10, 11]), (("1", "2", "1"), [1, 2, 3])]
)
def test_tei_uses_printed_numbers_unless_they_restart(import_file, printed_numbers, expected):
    body = "".join(f'<l n="{number}">Scende la sera.</l>' for number in printed_numbers)
    assert [
        number for number, _ in list_line_numbers(import_file(build_tei(body), "book.xml")[0])
    ] == expected


def test_tei_distinguishes_poem_parts_from_poem_cycle(import_file):
    stanza = build_verse_lines("Scende la sera", "sui tetti.")
    parts = "".join(f"<lg><head>{number}</head>{stanza}</lg>" for number in ("I", "II"))
    cycle = "".join(f'<div type="poesia"><head>{number}</head>{stanza}</div>' for number in ("I", "II"))
    sentences, _ = import_file(
        build_tei(f"<div><head>Sera</head>{parts}</div><div><head>Rime</head>{cycle}</div>"), "b.xml"
    )
    ends = [(poem, number) for poem, number, _ in list_line_ends(sentences)[1::2]]
    assert ends == [("Sera", 2), ("Sera", 4), ("Rime, I", 2), ("Rime, II", 2)]


def test_treebank_line_numbers_come_from_verso(import_file, build_conllu):
    def build_tree(sent_id, canto, *words):
        rows = [
            f"{index} {word} {word} NOUN {index - 1} dep _ Canto={canto}|Verso={line}"
            for index, (word, line) in enumerate(words, 1)
        ]
        return build_conllu(";".join(rows), sent_id=sent_id)

    text = build_tree("Notte-1", 2, ("Sera", 7), ("scende", 8)) + build_tree(
        "Notte-2", 2, ("Luna", 8), ("tace", 9)
    )
    sentences, _ = import_file(text + build_tree("Alba-1", 2, ("Sole", 1)), "poema.conllu")
    assert list_line_ends(sentences) == [
        ("Notte, canto 2", 7, "Sera"),
        ("Notte, canto 2", 8, "Luna"),
        ("Notte, canto 2", 9, "tace"),
        ("Alba, canto 2", 1, "Sole"),
    ]


@pytest.mark.parametrize("mark", [" / ", "/", " | ", "\n", "\r\n", " /\n"])
def test_inline_breaks_assign_lines_to_noncanonical_order(mark):
    verse = mark.join(["Lenta scende", "Sui tetti", "la neve."])
    (sentence,) = load_inline_sentences(
        {"id": "p", "noncanonical": verse, "canonical": "La neve / scende lenta sui tetti."}
    )
    assert list_line_ends([sentence]) == [("p", 1, "scende"), ("p", 2, "tetti"), ("p", 3, "neve")]
    assert {position.line.stanza for position in list_positions(sentence)} == {1}


def test_text_without_verse_breaks_has_no_lines(import_file):
    inline_sentences = load_inline_sentences(
        {"text": "Scende la sera."}, {"genre": "news", "text": "Il voto\nè rinviato.", "source": "Eco"}
    )
    read_as_prose, _ = import_file("CAPITOLO I\n\nIl voto è stato\nrinviato a domani.", genre="news")
    assert [(sentence.document, sentence.excerpts) for sentence in (*inline_sentences, *read_as_prose)] == [
        ("", ()),
        ("Eco", ()),
        ("CAPITOLO I", ()),
    ]


def test_excerpts_of_same_source_get_distinct_names():
    texts = ("Scende / la sera.", "Tace / la luna.")
    assert [
        sentence.document
        for sentence in load_inline_sentences(*({"text": text, "source": "Rime"} for text in texts))
    ] == [
        "Rime",
        "Rime (2)",
    ]


def import_sentences(path, format):
    return read_non_sheet_corpus(path, path.name, format, CorpusEntry(path=path.name, genre="poetry"))[0]


def expand_consonants(pairs):
    """Return each consonant of ``pairs`` with its line. Vowels are omitted, since accents are normalized."""
    return [
        (letter, line) for text, line in pairs for letter in re.findall("[b-df-hj-np-tv-z]", text.lower())
    ]


def test_canti_line_numbers_match_edition(test_data):
    path = test_data / "data/verse/biblioteca-italiana/bibit000469"
    xml = re.sub(r"<note\b.*?</note>", "", path.read_text("utf-8").partition("<body>")[2], flags=re.S)
    expected = []
    for poem in ElementTree.fromstring(f"<body>{xml.partition('</body>')[0]}</body>").iter("div1"):
        number = 0
        for line in poem.iter("l"):
            number += line.get("part") != "F"
            expected.append(("".join(line.itertext()), number))
    actual = [
        (word, position.line.number) for _, word, position in locate_words(import_sentences(path, "tei"))
    ]
    assert expand_consonants(actual) == expand_consonants(expected) != []


def test_dante_line_numbers_match_verso(test_data):
    path = test_data / "data/treebanks/old/it_old-ud-test.conllu"
    expected, last = [], 0
    for row in (line.split("\t") for line in path.read_text("utf-8").splitlines()):
        if len(row) < 10:
            last = 0
        elif "." not in row[0] and int(row[0].split("-")[-1]) > last:
            last = int(row[0].split("-")[-1])
            number = re.search(r"Verso=(\d+)", row[9])
            expected.append((row[1], number and int(number[1])))
    actual = [
        (word, position.line.number) for _, word, position in locate_words(import_sentences(path, "conllu"))
    ]
    pairs = zip(expand_consonants(actual), expand_consonants(expected), strict=True)
    numbered_pairs = [pair for pair in pairs if pair[1][1]]
    assert len(numbered_pairs) > 20_000
    assert all(actual_letter == expected_letter for actual_letter, expected_letter in numbered_pairs)


def test_unnumbered_words_get_lines_across_canto_boundary(import_file, build_conllu):
    rows = "1-2 Dissemi; 1 Disse _ _ _ _ _ {0}; 2 mi _ _ _ _ _ {0}; 3 :; 4 sì; 5 venga _ _ _ _ _ {1}"
    sentences, _ = import_file(
        build_conllu(rows.format("Canto=1|Verso=9", "Canto=2|Verso=1")), "poema.conllu"
    )
    assert [
        (poem, position.line.number, position.line.text) for poem, _, position in locate_words(sentences)
    ] == [
        ("canto 1", 9, "Dissemi:"),
        ("canto 2", 1, "sì venga"),
        ("canto 2", 1, "sì venga"),
    ]
