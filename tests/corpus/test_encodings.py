"""A legacy encoding is decoded correctly, or rejected with a hint that names ``encoding``."""

import pytest

from clozeit.core.errors import ClozeitError

ENCODINGS = ["cp1252", "mac-roman", "cp850"]
SHORT_TEXTS = ["La città è più vuota.", "È così.", "Non può venire.", "Perché tace?", "Il caffè è già qui."]
LONG_SHEET = [
    f"{subject} {predicate}."
    for subject in ("Il sindaco", "La società", "Il più giovane", "Una donna")
    for predicate in ("è già qui", "non può venire", "torna in città", "tace perché dorme", "parla così")
]


def encode_sheet(texts, encoding):
    return "\r\n".join(["frase", *texts]).encode(encoding)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encoding_of_twenty_row_sheet_is_detected(read_texts, encoding):
    assert read_texts("a.csv", encode_sheet(LONG_SHEET, encoding)) == LONG_SHEET


@pytest.mark.parametrize("detected", ENCODINGS)
@pytest.mark.parametrize("actual", ENCODINGS)
@pytest.mark.parametrize("text", SHORT_TEXTS)
def test_only_misdetected_encoding_raises(read_texts, monkeypatch, text, actual, detected):
    monkeypatch.setattr("chardet.detect", lambda *_, **__: {"encoding": detected})
    if detected == actual:
        assert read_texts("a.csv", encode_sheet([text], actual)) == [text]
    else:
        with pytest.raises(ClozeitError, match=r"a\.csv, line 2.*encoding: cp1252"):
            read_texts("a.csv", encode_sheet([text], actual))


@pytest.mark.parametrize("text", ["Tace il vento— e dorme.", "Søren legge.", "Parte la Škoda…", "È così."])
def test_explicit_encoding_is_used(read_texts, text):
    assert read_texts("a.csv", encode_sheet([text], "cp1252"), encoding="Windows-1252") == [text]


def test_mac_roman_bytes_that_are_valid_utf8_raise(read_texts):
    with pytest.raises(ClozeitError, match="encoding: mac-roman"):
        read_texts("a.csv", encode_sheet(["Non c’è nessuno."], "mac-roman"))
