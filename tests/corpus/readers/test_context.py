import pytest

POEMS = """<TEI><text><body><div><head>Sera</head><l>Piove.</l><l>Tace<note>Nota.</note>.</l><l>Va.</l>
        <l>Dorme il mare.</l><l>Ride.</l></div><div><l>Canta il gallo.</l><l>Albeggia.</l></div>
        <div><l>Torna la sera.</l></div></body></text></TEI>"""


def get_contexts(corpus):
    return {sentence.versions[0].text: (sentence.before, sentence.after) for sentence in corpus.sentences}


def test_poem_context_is_assigned_before_selection(import_corpus):
    assert get_contexts(import_corpus(POEMS, context=2, min_words=3)) == {
        "Dorme il mare.": ("Tace. Va.", "Ride."),
        "Canta il gallo.": ("", "Albeggia."),
        "Torna la sera.": ("", ""),
    }


def test_context_is_empty_by_default(import_corpus):
    assert set(get_contexts(import_corpus(POEMS)).values()) == {("", "")}


@pytest.mark.parametrize(
    "content",
    [
        "<TEI><p>Piove. Tace.</p><lg><l>Un verso.</l></lg><p>Va. Ride.</p></TEI>",
        "<TEI><l>Piove.</l><l>Tace.</l><l><foreign>Sic transit.</foreign></l><l>Va.</l><l>Ride.</l></TEI>",
        "<TEI><p>Piove. Tace.</p><gap/><p>Va. Ride.</p></TEI>",
        '<TEI><p>Piove. Tace.</p><include href="a.xml"/><p>Va. Ride.</p></TEI>',
        "Piove. Tace. Il [MASK] dorme. Va. Ride.",
        "I.\n\nPiove. Tace.\n\nII.\n\nVa.\n\nRide.",
        "Piove.\n\n[1] Una nota.\n\nTace.\n\n* * *\n\nVa. Ride.",
    ],
)
def test_context_stops_at_section_boundary(import_corpus, content):
    assert get_contexts(import_corpus(content, genre="prosa", context=5)) == {
        "Piove.": ("", "Tace."),
        "Tace.": ("Piove.", ""),
        "Va.": ("", "Ride."),
        "Ride.": ("Va.", ""),
    }


@pytest.mark.parametrize("boundary", ["newdoc", "canto", "number"])
def test_treebank_context_stops_at_boundary(import_corpus, build_conllu, boundary):
    content = ""
    for index, word in enumerate(["Piove", "Tace", "Va", "Ride"]):
        content += "# newdoc id = second\n" * (boundary == "newdoc" and index == 2)
        misc = f"Canto={index // 2}" if boundary == "canto" else "_"
        number = index + index // 2 * (boundary == "number")
        content += build_conllu(f"1 {word} x VERB 0 root _ {misc}", sent_id=f"s{number}")
    corpus = import_corpus(content, "a.conllu", context=3)
    assert list(get_contexts(corpus).values()) == [("", "Tace"), ("Piove", ""), ("", "Ride"), ("Va", "")]
    assert any("# newdoc" in warning.message for warning in corpus.warnings) == (boundary == "number")


def test_sheet_context_fills_only_empty_cells_from_same_source(import_corpus):
    sheet = """id;noncanonical;canonical;before;source
        a;Tace il mare.;Il mare tace.;;Sere
        b;Ride la luna.;La luna ride.;Era notte.;Sere
        c;Canta il gallo.;Il gallo canta.;;Sere
        d;Dorme il cane.;Il cane dorme.;;Albe"""
    assert list(get_contexts(import_corpus(sheet, "a.csv", context=1)).values()) == [
        ("", "Ride la luna."),
        ("Era notte.", "Canta il gallo."),
        ("Ride la luna.", ""),
        ("", ""),
    ]


def test_sheet_context_uses_distinct_sentences_of_same_genre(import_corpus):
    sheet = """genre;text;targets
        news;Piove forte.;piove
        news;Piove forte.;forte
        news;Esce il sole.;
        poetry;Cade la neve.;"""
    assert [
        (sentence.before, sentence.after) for sentence in import_corpus(sheet, "a.csv", context=1).sentences
    ] == [
        ("", "Esce il sole."),
        ("", "Esce il sole."),
        ("Piove forte.", ""),
        ("", ""),
    ]
