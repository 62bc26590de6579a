"""A corpus sheet of the unpaired sentences with a marked construction, for a linguist to complete."""

from clozeit.schema.records import NONCANONICAL, UNSPECIFIED, Corpus

MARKED_SHEET_COLUMNS = ("id", "genre", "noncanonical", "canonical", "construction", "source")


def build_marked_sheet(corpus: Corpus) -> list[dict[str, str]]:
    """Return a row for each unpaired sentence of ``corpus`` that has a construction.

    Once its ``canonical`` cell is filled in, the row is read as a pair.
    """
    rows = []
    for sentence in corpus.sentences:
        version = sentence.versions[0]
        is_unpaired = len(sentence.versions) == 1 and version.order in (UNSPECIFIED, NONCANONICAL)
        if sentence.construction and is_unpaired:
            cells = (sentence.id, sentence.genre, version.text, "", sentence.construction, sentence.source)
            rows.append(dict(zip(MARKED_SHEET_COLUMNS, cells, strict=True)))
    return rows
