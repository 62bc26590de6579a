import re
import textwrap

import pytest

EBOOK = """Title: Sere

Author: Ugo Neri

This eBook is for the use of anyone.

*** START OF THE PROJECT GUTENBERG EBOOK SERE ***

Produced by some volunteers.

SERE

Tip. Fratelli Neri.

NOTA DEL TRASCRITTORE

Gli accenti sono
stati corretti.

PREFAZIONE

Queste poesie furono scritte in campagna, nel corso di una lunga estate, e
l'autore non volle mai darle alle stampe finché visse, per un suo pudore.

LA LUNA

                  A Maria Rossi.

    Sul prato ride[1]
    Serena la _luna_, e guarda
    Le case di Nerina. Oh quante      5

            — 12 —

    Stelle! e che pace--in cielo!

[Illustrazione: La luna
sul prato.]

[1] Cioè splende.



Il vento

    Torna dai monti
    Nerina e canta
    Piano.

INDICE

La luna . . . . 3
Il vento . . . 4

Finito di stampare
a Milano.

*** END OF THE PROJECT GUTENBERG EBOOK SERE ***

Updated editions will replace the previous one.
"""
PROSE = [
    "Il sig. Rossi e il prof. G. Bianchi hanno speso 3.500 euro, come vuole l'art. 5 della legge.",
    "Che disastro! disse il sindaco, guardando dalla finestra la piazza ormai vuota.",
    "Aspettò... ma nessuno venne (chi doveva venire? Nessuno lo sa) fino a sera.",
    "La C.E.E. approvò la spesa, le strade, i ponti ecc. senza discutere.",
    "Poi disse: «Andiamo via.»",
    "Regnava allora Carlo V.",
    "Oh! Maria non lo sapeva.",
]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n")])
def test_ebook_paratext_is_skipped(import_file, encoding, end):
    sentences, skipped = import_file(EBOOK.replace("\n", end), encoding=encoding)
    assert [(sentence.versions[0].text, sentence.source) for sentence in sentences] == [
        ("Sul prato ride serena la luna, e guarda le case di Nerina.", "Ugo Neri, Sere, LA LUNA"),
        ("Oh quante stelle! e che pace — in cielo!", "Ugo Neri, Sere, LA LUNA"),
        ("Torna dai monti Nerina e canta piano.", "Ugo Neri, Sere, Il vento"),
    ]
    assert all(sentence.verse for sentence in sentences)
    assert str(sentences[0].location) == f"book.txt, line {EBOOK.split('Sul prato')[0].count(chr(10)) + 1}"
    assert skipped["epigraph, dedication or caption"] == 1


@pytest.mark.parametrize(
    "content",
    [
        " ".join(PROSE),
        "\n".join(PROSE),
        "\n\n".join(PROSE),
        "\n".join(f"({index}) {sentence}" for index, sentence in enumerate(PROSE, 1)),
        "CAPITOLO I.\n\nLa spesa\n\n" + textwrap.fill(" ".join(PROSE), 70),
        textwrap.fill(" ".join(PROSE), 36),
    ],
    ids=["one line", "a line each", "paragraphs", "numbered", "wrapped", "narrow"],
)
def test_prose_segmentation_is_independent_of_layout(import_file, content):
    sentences, skipped = import_file(content)
    assert [sentence.versions[0].text for sentence in sentences] == PROSE
    assert not skipped
    assert not any(sentence.verse for sentence in sentences)


def test_page_break_or_hyphenation_does_not_split_sentence(import_texts):
    content = "Il consiglio ha rin-\nviato il voto fino alla\n\n17\n\nprossima seduta. Nessuno protesta."
    assert import_texts(content, verse=False) == [
        "Il consiglio ha rinviato il voto fino alla prossima seduta.",
        "Nessuno protesta.",
    ]


@pytest.mark.parametrize(
    "content",
    [
        "Sul prato ride\nSerena la luna,\nE tace il vento.",
        "LA LUNA\nSul prato ride\nserena la luna,\n\ne tace il vento.",
        "Sul prato ride\n\nserena la luna,\n\ne tace il vento.",
        "Sul prato ride / Serena la luna, / E tace il vento.",
        "«Sul prato ride\n«serena la luna,\n«e tace il vento.",
    ],
)
def test_verse_is_detected_in_any_layout(import_file, content):
    (sentence,), _ = import_file(content)
    assert (sentence.versions[0].text, sentence.verse) == (
        "Sul prato ride serena la luna, e tace il vento.",
        True,
    )


def test_line_capital_is_kept_unless_every_line_has_one(import_texts):
    assert import_texts("Viene a sera\nMorte, e tace\nil vento\ndei colli.") == [
        "Viene a sera Morte, e tace il vento dei colli."
    ]


def test_unpunctuated_verse_is_split_at_stanzas(import_texts):
    assert import_texts("Resta la sera\nsui tetti\n\nTorna il vento\ndal mare") == [
        "Resta la sera sui tetti",
        "Torna il vento dal mare",
    ]


def test_verse_key_overrides_detection(import_file):
    (sentence,), _ = import_file("Sul prato ride\nSerena la luna.", verse=False)
    assert (sentence.versions[0].text, sentence.verse) == ("Sul prato ride Serena la luna.", False)


def test_unusable_sentences_are_counted(import_file):
    sentences, skipped = import_file("Piove. Il gatto [MASK] qui. Va" + " e va" * 2000 + ". Tace.")
    assert ([sentence.versions[0].text for sentence in sentences], sorted(skipped.values())) == (
        ["Piove.", "Tace."],
        [1, 1],
    )


@pytest.mark.parametrize("number", ["", "1) ", "(1b) ", "• "])
def test_unpunctuated_news_list_is_not_verse(import_texts, number):
    lines = ["Piove sul mare", "Il governo vota la legge", "La borsa chiude in calo"]
    assert import_texts("".join(f"{number}{line}\n" for line in lines), genre="news") == lines


def test_end_stopped_poem_is_verse(import_texts):
    poem = "Tace il mare.\nDorme il vento.\nSul prato ride\nLenta la luna.\nPiange il rio.\nVa la notte.\n"
    assert import_texts(poem)[2] == "Sul prato ride lenta la luna."


FIRST = "Marta scese le scale di corsa e aprì la porta della bottega, dove il padre lavorava da ore."
SECOND = "Il giorno dopo pioveva forte, e nessuno in paese aveva voglia di uscire per andare al mercato."
LONG_TITLE = "Come Marta ritrovò la lettera e che cosa vi lesse quella sera accanto\nal fuoco."


@pytest.mark.parametrize(
    "layout",
    [
        "CAPITOLO PRIMO.\n\nLa lettera perduta.\n\n\n{}\n\n\nII.\n\n" + LONG_TITLE + "\n\n\n{}",
        "I\n\nLa lettera perduta.\n\n{}\n\nII\n\n" + LONG_TITLE + "\n\n{}",
        "Capitolo 1. La lettera perduta.\n\n{}\n\nCAPITOLO II — Il fuoco.\n\n{}",
        "I.\n\nLa lettera perduta.\n\n\n{}\n\n{}",
    ],
)
def test_chapter_title_is_skipped(import_file, layout):
    sentences, _ = import_file(
        layout.format(textwrap.fill(FIRST, 70), textwrap.fill(SECOND, 70)), genre="prosa"
    )
    assert [sentence.versions[0].text for sentence in sentences] == [FIRST, SECOND]
    assert sentences[0].source.endswith("La lettera perduta")


def test_short_first_paragraph_is_not_a_title(import_texts):
    content = f"I.\n\nPioveva.\n\n{FIRST}\n\nII.\n\n{SECOND} {FIRST}\n\n{SECOND}"
    assert import_texts(content, genre="prosa")[0] == "Pioveva."


@pytest.mark.parametrize(
    "sentences",
    [
        ["Il decreto modifica il D.Lgs. 81 del 2008 in tre punti.", "La Rep. Ceca ha votato contro."],
        ["La dott.ssa Galli dirige la F.lli Bruni S.p.A. da marzo.", "Lo dice il gen. Neri."],
        ["Ha comprato la Bruni S.p.A.", "Il giorno dopo ha venduto tutto.", "Disse di no.", "Poi uscì."],
        ["Vale l'art. 3, co. 2, del D.P.R. n. 445 e l'all. 4.", "Ha letto il post.", "Mario no."],
        ["Il Cons. Stato applica il Reg. UE 679 e la dir. 2006/112.", "Lo dice il ten. col. Neri."],
        ["La Fed. Russa protesta.", "Il Gr. Uff. Neri tace.", "Lo dice la Fed.", "Nessuno ci crede."],
        ["Chi ha vinto?", "La Fiat.", "Il giorno dopo parla la Conf. Episcopale."],
        ["L'uccello spiccò il vol.", "Nessuno lo sa dir.", "Lo narra il vol. II dell'Univ. Bocconi."],
        ["Prese la vitamina C.", "Poi dormì da I. La Rosa."],
        ["Scrive alla Spett. Soc. Neri e al sig. Bianchi di pane, vino ecc.", "Nessuno risponde."],
    ],
)
def test_abbreviation_period_does_not_end_sentence(import_texts, sentences):
    assert import_texts(" ".join(sentences), genre="news") == sentences


def count_words(text):
    return len(re.findall(r"\d+(?:[.,]\d+)+|[^\W_]+", text))


def test_every_word_of_an_ebook_is_read_or_counted(import_corpus):
    corpus = import_corpus(EBOOK)
    read_count = sum(count_words(sentence.versions[0].text) for sentence in corpus.sentences)
    assert read_count + sum(row.words for row in corpus.skipped) == count_words(EBOOK)


def test_respelled_accents_emit_one_warning_per_file(import_corpus):
    corpus = import_corpus("Cosí la virtú non torna piú. Non piú, perchè è tardi.", genre="prosa")
    assert [sentence.versions[0].text for sentence in corpus.sentences] == [
        "Così la virtù non torna più.",
        "Non più, perché è tardi.",
    ]
    (warning,) = corpus.warnings
    assert re.search(
        "book.txt: .*piú as più, Cosí as Così, virtú as virtù, perchè as perché", warning.message
    )
