import re

import pytest

from clozeit.core.errors import ClozeitError
from clozeit.corpus.loader import read_study

HEADER = """<teiHeader><fileDesc><titleStmt><title>Sere</title><author>Ugo Neri</author></titleStmt>
    <p>Edizione digitale.</p></fileDesc></teiHeader>"""


def build_tei(body, prolog=""):
    return f'{prolog}<TEI xmlns="http://www.tei-c.org/ns/1.0">{HEADER}<text><body>{body}</body></text></TEI>'


def test_only_authorial_verse_is_read(import_file):
    body = """<div type="prefazione"><l>Verso del curatore.</l></div>
        <div><head>II</head><head>La luna.</head><epigraph><l>Motto antico.</l></epigraph>
        <p>Scritta a Roma. Dice: <quote><l>Verso citato.</l></quote></p>
        <lg><l>Sul prato <hi>ri</hi>de<note>Cioè <l>splende</l>.</note></l>
        <l>la <app> <rdg>stella</rdg> <lem>luna</lem> </app> e <del>il</del> tace</l></lg>
        <lg><l>il <choice><sic>vetno</sic><corr>vento</corr></choice> dei colli.</l></lg></div>
        <div><sp><speaker>ADA</speaker><stage>piano</stage><l>Chi canta</l></sp>
        <sp><l>Nessuno.</l></sp></div>"""
    sentences, skipped = import_file(build_tei(body), "no-extension")
    assert [(sentence.versions[0].text, sentence.source, sentence.verse) for sentence in sentences] == [
        ("Sul prato ride la luna e tace il vento dei colli.", "Ugo Neri, Sere, La luna", True),
        ("Chi canta", "Ugo Neri, Sere", True),
        ("Nessuno.", "Ugo Neri, Sere", True),
    ]
    assert skipped == {"prose in a book of verse": 2}


def test_prose_is_read_without_verse(import_file):
    sentences, _ = import_file(build_tei('<p>Il treno par<lb break="no"/>te.<lb/>Piove.</p>'), "a.xml")
    assert [(sentence.versions[0].text, sentence.verse) for sentence in sentences] == [
        ("Il treno parte.", False),
        ("Piove.", False),
    ]


@pytest.mark.parametrize(
    "prolog", ["", '<!DOCTYPE TEI SYSTEM "absent.dtd">', '<!DOCTYPE TEI [<!ENTITY agrave "&#224;">]>']
)
def test_named_entities_need_no_dtd(import_texts, prolog):
    assert import_texts(build_tei("<l>La citt&agrave; &#232; vuota &amp; muta.</l>", prolog)) == [
        "La città è vuota & muta."
    ]


@pytest.mark.parametrize(
    ("declared", "saved"),
    [
        ("ISO-8859-1", "latin-1"),
        ("UTF-16", "utf-16"),
        ("UTF-8", "cp1252"),
        ("ISO-8859-1", "utf-8"),
        ("cp437",) * 2,
    ],
)
def test_text_is_decoded_whatever_encoding_is_declared(import_texts, declared, saved):
    content = build_tei("<l>La città è più là.</l>", f'<?xml version="1.0" encoding="{declared}"?>')
    assert import_texts(content, encoding=saved) == ["La città è più là."]


@pytest.mark.parametrize(
    "doctype",
    [
        'SYSTEM "{directory}/external.dtd"',
        '[<!ENTITY word SYSTEM "{directory}/word.txt">]',
        '[<!ENTITY % outside SYSTEM "{directory}/external.dtd"> %outside;]',
    ],
)
def test_external_entity_is_not_loaded(import_file, tmp_path, doctype):
    (tmp_path / "external.dtd").write_text('<!ENTITY word "luna">')
    (tmp_path / "word.txt").write_text("luna")
    with pytest.raises(ClozeitError, match=r"never loaded|ever loaded"):
        import_file(
            build_tei("<l>Ride la &word;.</l>", f"<!DOCTYPE TEI {doctype.format(directory=tmp_path)}>")
        )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            build_tei("<l>&b;</l>", '<!DOCTYPE TEI [<!ENTITY b "&a;&a;"><!ENTITY a "eco">]>'),
            "refers to other entities",
        ),
        (build_tei("<hi>" * 2000), "nested"),
        (build_tei("<l>Ride"), r"a\.xml, line 2: this is not well-formed"),
        ("<html><p>Not found.</p></html>", "web page"),
        (build_tei(""), "gives no sentence"),
    ],
    ids=["entities", "depth", "broken", "html", "empty"],
)
def test_unreadable_xml_is_rejected(import_file, content, message):
    with pytest.raises(ClozeitError, match=message):
        import_file(content, "a.xml")


def test_tokenized_file_is_detokenized(import_texts):
    body = """<p><s><w>Tace</w><w>l'</w><w>anima</w><pc>,</pc><w>ora</w> <pc>.</pc></s><s>Nevica
        forte</s><s>Tira vento</s></p>"""
    assert import_texts(build_tei(body), "a.xml") == ["Tace l'anima, ora.", "Nevica forte", "Tira vento"]


def test_tagged_proper_noun_keeps_capital(import_texts):
    body = "<l>Nel bosco tace</l><l><persName>Rosa</persName> e va</l><l>Lenta la sera.</l>"
    assert import_texts(build_tei(body), "a.xml") == ["Nel bosco tace Rosa e va lenta la sera."]


def test_num_is_removed_only_as_line_number(import_texts):
    body = (
        "<l><num>5</num> Tacciono <num>tre</num> mari <num>10</num></l>"
        '<l n="1005"><num>1005</num> da <num>20</num> anni, dal <num>1917</num></l><l>in poi.</l>'
    )
    assert import_texts(build_tei(body), "a.xml") == ["Tacciono tre mari da 20 anni, dal 1917 in poi."]


def test_note_reference_is_removed(import_texts):
    body = '<l>Tace<ref target="#n">[1]</ref> il <ref>mare</ref><hi rend="superscript">2</hi>.</l>'
    assert import_texts(build_tei(body), "a.xml") == ["Tace il mare."]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("Cade la neve <stage>(ride)</stage>, poi tace <stage>(esce)</stage>.", "Cade la neve, poi tace."),
        ("Cade<stage>piano</stage>la neve.", ""),
        ('Cade la neve<app loc="1"><rdg>nebbia</rdg></app>.', ""),
        ('Cade la neve <app loc="1"><lem>la neve</lem><rdg>nebbia</rdg></app>.', ""),
        ('Cade la <app loc="1"><lem>neve</lem><rdg>nebbia</rdg></app>.', ""),
        ('Cade <anchor xml:id="a"/>la neve<app from="#a"><lem>la neve</lem><rdg>brina</rdg></app>.', ""),
        ("Cade la <app><rdg>neve</rdg><rdg>nebbia</rdg></app>.", ""),
        ("Cade la <app><rdgGrp><rdg>brina</rdg></rdgGrp><rdgGrp><lem>neve</lem></rdgGrp></app>.", ""),
        ("Cade <restore><del>la</del></restore> <del>bianca</del> neve.", ""),
        ("Cade <del><restore>la</restore></del> <subst><del>brina</del> <add>neve</add></subst>.", ""),
        ("Cade la <expan>n<am>.</am><ex>eve</ex></expan>.", ""),
        ("Cade la n<choice><am>~</am><ex>eve</ex></choice>.", ""),
        ('Cade la ne-<lb break="no"/><fw>12</fw> ve.', ""),
        ("<w>Cade</w><name><w>la</w></name><w>neve</w><pc>.</pc>", ""),
        ("<w>Cade</w> <w>la</w> <w>ne</w><w>ve</w><pc>.</pc>", ""),
        ('<w>Cade</w>\n<w>la\n<w norm="il"/></w>\n<w join="right">neve</w>\n<pc>.</pc>', ""),
        ('<w>Vuole</w> <w join="right">dir</w> <w>glie</w>\n<w join="left">lo</w>.', "Vuole dirglielo."),
        ('<w>La</w> <w>baby</w> <pc join="both">-</pc> <w>sitter</w>.', "La baby-sitter."),
        ("<w>Disse</w><pc>:</pc><pc>«</pc><w>va</w><pc>»</pc><pc>.</pc>", "Disse: «va»."),
        ("Compra <list><item>il pane</item><item>il latte</item></list>.", "Compra il pane il latte."),
        ("Lesse <bibl>la Commedia</bibl> a voce.", "Lesse la Commedia a voce."),
    ],
)
def test_markup_is_read_as_p5_defines_it(import_texts, markup, expected):
    assert import_texts(build_tei(f"<sp><speaker>ADA</speaker><p>{markup}</p></sp>")) == [
        expected or "Cade la neve."
    ]


def test_apparatus_declared_in_header_is_removed(import_texts):
    declared = '<variantEncoding method="location-referenced" location="internal"/></teiHeader>'
    content = build_tei("<l>Cade la neve <app><rdg>nebbia</rdg></app> qui.</l>").replace(
        "</teiHeader>", declared
    )
    assert import_texts(content) == ["Cade la neve qui."]


@pytest.mark.parametrize(
    "body",
    [
        '<div type="sonetto"><l>Piove.</l></div><div type="epigramma"><l>Tace il mare.</l></div>',
        '<div type="commento"><l>No.</l></div><div type="commedia"><l>Piove.</l><l>Tace il mare.</l></div>',
        "<u><seg>Piove.</seg><gap/><vocal><desc>Applausi</desc></vocal><seg>Tace il mare.</seg></u>",
        "<u>Piove.</u><u>Tace <pause/>il mare.</u>",
        "<div><list><item>Piove.</item></list><quote>Tace il mare.</quote></div>",
        "<table><row><cell>Piove.</cell><cell>Tace il mare.</cell></row></table>",
        "<lg>Piove.<lb/>Tace il<lb/>mare.</lg>",
    ],
)
def test_text_is_read_from_every_container(import_texts, body):
    assert import_texts(build_tei(body)) == ["Piove.", "Tace il mare."]


@pytest.mark.parametrize(
    ("genre", "verse"), [("prose", False), ("cronaca", False), ("x", False), ("poesia", True)]
)
def test_genre_selects_verse_or_prose_with_warning(import_corpus, genre, verse):
    body = "<p>Marta scese le scale. Il padre lavorava. Nessuno parlò.</p><lg><l>Dormi, bambino.</l></lg>"
    corpus = import_corpus(build_tei(body), genre=genre)
    assert [sentence.verse for sentence in corpus.sentences] == ([True] if verse else [False] * 3)
    assert [(row.sentences, row.words) for row in corpus.skipped] == [(3, 9) if verse else (1, 2)]
    assert f"write verse: {str(not verse).lower()}" in corpus.warnings[0].message


INCLUDE = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="seduta.xml"/>'


def test_included_file_is_named_in_warning(import_corpus):
    assert '"seduta.xml"' in import_corpus(build_tei(f"<p>Piove.</p>{INCLUDE}")).warnings[0].message


def test_included_file_is_named_in_empty_file_error(import_corpus):
    with pytest.raises(ClozeitError, match=r'gives no sentence.*\n.*"seduta\.xml"'):
        import_corpus(build_tei(INCLUDE))


def test_skipped_words_are_counted_by_reason(import_corpus):
    body = """<div><head>La luna<note>Del 1901</note></head><epigraph><l>Un motto</l><l>antico</l></epigraph>
        <sp><speaker>ADA</speaker>
        <l><num>5</num> Ride la <app><lem>luna</lem><rdg>bianca stella</rdg></app>.</l>
        <l><foreign>Sic transit gloria</foreign></l></sp></div>"""
    assert {row.reason.split()[0]: row.words for row in import_corpus(build_tei(body)).skipped} == {
        **{"titles": 2, "notes,": 2, "epigraphs,": 3, "speakers": 1, "numbers": 1, "variant": 2, "lines": 3}
    }


@pytest.mark.parametrize("number", ["000117", "000141", "000226", "000229", "000469", "001471", "001525"])
@pytest.mark.slow
def test_every_word_of_a_published_edition_is_read_or_counted(test_data, number):
    def count_words(markup):  # independent of the reader: regexes over the raw file
        text = re.sub(r"<[^>]*>", " ", re.sub(r"</?(?:emph|hi|add|foreign|title)\b[^>]*>", "", markup))
        return len(re.findall(r"\d+(?:[.,]\d+)+|[^\W_]+", text))

    path = test_data / f"data/verse/biblioteca-italiana/bibit{number}"
    raw = path.read_text("utf-8")
    corpus = read_study([], {"corpus": [{"path": str(path), "genre": "poetry", "max_words": 30}]})[1]
    read_count = sum(count_words(sentence.versions[0].text) for sentence in corpus.sentences)
    skipped_counts = {row.reason: row.words for row in corpus.skipped}
    assert read_count + sum(skipped_counts.values()) == count_words(raw[raw.index("<text>") :])
    skipped_counts.pop("front and back matter", 0)
    assert read_count + sum(skipped_counts.values()) == count_words(
        raw[raw.index("<body>") : raw.index("</body>")]
    )


def test_delspan_is_rejected(import_file):
    with pytest.raises(ClozeitError, match=r"line 1: delSpan"):
        import_file('<TEI><div><l>Ride <delSpan spanTo="#a"/>piano<anchor id="a"/> la luna.</l></div></TEI>')
