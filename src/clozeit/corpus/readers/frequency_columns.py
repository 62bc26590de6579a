"""The columns of a frequency list, and inference of their headers where the list has none."""

import re
from collections import Counter
from dataclasses import replace

from clozeit.core import limits
from clozeit.corpus.raw_records import RawRecord
from clozeit.corpus.readers.columns import ColumnSpec
from clozeit.corpus.readers.delimited import Row
from clozeit.corpus.readers.header import find_header
from clozeit.corpus.readers.numbers import is_number

# In order of preference. "number" may be counts or ranks.
WORD_COLUMNS = ("word", "term", "lemma")
NUMBER_COLUMNS = ("count", "per_million", "relative", "zipf", "rank", "number")
LIST_COLUMN_SPEC = ColumnSpec(
    [WORD_COLUMNS, NUMBER_COLUMNS],
    header_patterns={
        "word": "words?|wordforms?|form[ase]?|parol[ae]",
        "term": "tokens?|types?|terms?|termine|voce|vocabolo|spelling",
        "lemma": "lemm[ai]|lemmas",
        "logarithm": r"(?:log|lg\d|ln)\w*|freq\w*log\d*",  # never read: its base and its unit are unknown
        "count": "(?:raw|abs|absolute|word|total)?(?:counts?|freq|frequency|frequencies)(?:count|abs|tot)?|"
        "fq?|freq(?:uenz[ae])?(?:ass|assolut[ae]|totale)?|conteggio?|occorrenze|occurrences|occ",
        "per_million": r"\w*(?:pmw?|ppm|ipm|permillion\w*|permilione)",
        "relative": r"(?:rel|relative)freq\w*|freq\w*rel\w*|prob\w*",  # in an unknown unit
        "zipf": r"zipf\w*",
        "rank": "(?:freq|frequency)?rank(?:s|ing)?|rango|posizione|position",
    },
)
LEMMA_COLUMN_SPEC = replace(LIST_COLUMN_SPEC, required=[("lemma", "word", "term"), NUMBER_COLUMNS])
SAMPLE_ROWS = 2000
_GROUPED_NUMBER = r"[1-9]\d{0,2}(?: \d{3})+|\d[\d.,]*"
_WORD_AND_NUMBER_PATTERN = re.compile(rf"(\D+) ({_GROUPED_NUMBER})|({_GROUPED_NUMBER}) (\D+)")
_INTEGER_PATTERN = re.compile(r"\d+|[1-9]\d{0,2}(?:\D\d{3})+")
_SPLIT_NUMBER_PATTERN = re.compile(r"[\s,;|]\d|\d[\s,;|]|\w[,;|]$")
_MAX_TITLE_ROWS = 20


def preprocess_list_rows(rows: list[Row], separator: str) -> list[Row]:
    """Return a list's ``rows`` with a header, and with the cells rejoined that ``separator`` split."""
    score, header_index = find_header(rows, LIST_COLUMN_SPEC)
    is_followed = (
        header_index + 1 < len(rows) and rows[header_index + 1].number == rows[header_index].number + 1
    )
    is_header_like = score.weight > 0 and "number" not in _classify_cells(rows[header_index])
    has_complete_header = is_header_like and score.is_complete
    if separator in (",", " ") and not (has_complete_header and score.nonempty_count > 2):
        rows = _join_digit_groups(rows)
    if not has_complete_header:
        partial_width = score.nonempty_count if is_header_like and is_followed else 0
        rows, header_index = _add_header(rows, header_index, partial_width)
    return rows[: header_index + 1] + [
        _join_comment_cells(row, separator) for row in rows[header_index + 1 :]
    ]


def _add_header(rows: list[Row], header_index: int, partial_width: int) -> tuple[list[Row], int]:
    """Return ``rows`` and ``header_index``, with an inferred header if the columns are unambiguous.

    ``partial_width`` is the non-empty cell count of an incomplete header at ``header_index``, or 0.
    """
    sample = [row for row in rows[:SAMPLE_ROWS] if not row.get_cell(0).startswith("#")]
    type_counts = Counter(types for types in map(_classify_cells, sample) if {"word", "number"} <= set(types))
    if not sample or 2 * type_counts.total() < len(sample):
        return rows, header_index
    cell_types = type_counts.most_common(1)[0][0]
    # Only the numbers distinguish an entry from a title, since a word may be a number too.
    numeric_indices = [index for index, cell_type in enumerate(cell_types) if cell_type == "number"]
    body = [row for row in sample if all(is_number(row.get_cell(index).strip()) for index in numeric_indices)]
    first_index = rows.index(body[0])
    if header_index == first_index - 1 and 1 < partial_width <= len(cell_types):
        titles, header = rows[:header_index], rows[header_index]
    else:
        titles, header = rows[:first_index], Row(0, [""] * len(cell_types))
    header = Row(header.number, _infer_headers(header.cells, cell_types, body))
    if LIST_COLUMN_SPEC.find_missing(header.cells):
        return rows, header_index
    titles = titles[-_MAX_TITLE_ROWS:]
    return [*titles, header, *rows[first_index:]], len(titles)


def _classify_cells(row: Row) -> tuple[str, ...]:
    """Return the type of each cell. "che 1" is not a word: its row was split at the comma of 1,377."""
    cells = [cell.strip() for cell in row.cells[: limits.MAX_SHEET_COLUMNS]]
    return tuple(
        "number" if is_number(cell) else "word" if cell and not _SPLIT_NUMBER_PATTERN.search(cell) else ""
        for cell in cells
    )


def _join_digit_groups(rows: list[Row]) -> list[Row]:
    """Rejoin the numbers of a two-column list whose separator also groups thousands (che 1 377)."""

    def join_cells(row: Row) -> Row:
        match = len(row.cells) > 2 and _WORD_AND_NUMBER_PATTERN.fullmatch(" ".join(row.cells).strip())
        return Row(row.number, list(filter(None, match.groups()))) if match else row

    entries = [row for row in rows[:SAMPLE_ROWS] if "number" in _classify_cells(row)]
    two_cell_rows = [
        row for row in entries if _classify_cells(row).count("word") == 1 and len(join_cells(row).cells) == 2
    ]
    first_numbers = [next(filter(is_number, map(str.strip, row.cells))) for row in entries]
    row_numbers = [str(number) for number in range(1, len(entries) + 1)]
    is_numbered = len(entries) > 1 and first_numbers == row_numbers
    if is_numbered or len(two_cell_rows) <= 0.75 * len(entries):
        return rows
    return list(map(join_cells, rows))


def _infer_headers(existing_headers: list[str], cell_types: tuple[str, ...], body: list[Row]) -> list[str]:
    """Return ``existing_headers``, with headers for the word and number columns where they are missing."""
    headers, names = list(existing_headers), LIST_COLUMN_SPEC.resolve_names(existing_headers)
    word_columns, number_columns = {}, {}
    for index, (name, cell_type) in enumerate(zip(names, cell_types, strict=False)):
        cells = [row.get_cell(index).strip() for row in body]
        if cell_type == "word":
            word_columns[index] = cells
        elif cell_type == "number" and name != "logarithm":
            number_columns[index] = cells
    if word_columns and set(names).isdisjoint(WORD_COLUMNS):
        # Distinct forms outnumber lemmas, and both outnumber tags.
        word_index = max(word_columns, key=lambda index: len(set(filter(str.islower, word_columns[index]))))
        headers[word_index], forms = "word", word_columns.pop(word_index)
        for index, cells in word_columns.items():
            match_count = sum(cell[:1] == form[:1].lower() for cell, form in zip(cells, forms, strict=True))
            if not headers[index] and 2 * match_count > len(body):
                headers[index] = "lemma"
                break
    if set(names).isdisjoint(NUMBER_COLUMNS) and len(indices := _find_count_columns(number_columns)) == 1:
        headers[indices[0]] = "number"
    return headers


def _find_count_columns(columns: dict[int, list[str]]) -> list[int]:
    """Return the indices of the numeric ``columns`` that may be counts: integers, and not row numbers."""
    integers = {
        index: [float(re.sub(r"\D", "", cell)) for cell in cells]
        for index, cells in columns.items()
        if all(map(_INTEGER_PATTERN.fullmatch, cells))
    }
    non_ranks = [index for index in columns if not (index in integers and is_ranking(integers[index]))]
    if len(non_ranks) > 1:
        return [index for index in non_ranks if index in integers]
    return non_ranks or list(columns)[:1]


def is_ranking(numbers: list[float]) -> bool:
    """Return True if ``numbers`` are 1, 2, 3... (ranks or row indices), with few ties and not descending."""
    ordered = sorted(numbers)
    return (
        all(number.is_integer() and number <= rank for rank, number in enumerate(ordered, start=1))
        and 2 * len(set(numbers)) > len(numbers)
        and (numbers == ordered or numbers != ordered[::-1])
    )


def _join_comment_cells(row: Row, separator: str) -> Row:
    if not (row.get_cell(0).startswith("#") or (separator == " " and len(row.cells) > 2)):
        return row
    has_number = any(map(is_number, (row.get_cell(0), row.get_cell(1).strip(), row.cells[-1].strip())))
    return row if has_number else Row(row.number, [" ".join(row.cells)])


def find_user_column(rows: list[RawRecord], names: tuple[str, ...]) -> str | None:
    """Return the header of the user column of ``rows`` that maps to the earliest of ``names``, or None."""
    headers = list(rows[0].user_cells) if rows else []
    standard_names = LIST_COLUMN_SPEC.resolve_names(headers)
    return next((headers[standard_names.index(name)] for name in names if name in standard_names), None)
