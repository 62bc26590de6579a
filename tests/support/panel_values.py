"""Comparison of every value in a word's panel with its cell in the result files."""

import re

import pandas as pd

from clozeit.schema.glossary import VALUE_TERMS
from clozeit.schema.tables import RESULT_COLUMNS

# A value's order and model are those of the header above it, as for a reader, or else those of the open word.
_READ_PANEL_SCRIPT = """button => {
    button.click();
    const panel = document.getElementById("detail").cloneNode(true);
    panel.querySelector("[data-fold=key]").remove();
    const elements = [...panel.querySelectorAll("[data-column]")];
    const values = elements.map(element => {
        const [cell, table] = [element.closest("td, th"), element.closest("table")];
        const isListed = table?.dataset.file || !cell;
        const peers = [...element.parentElement.querySelectorAll(`[data-column=${element.dataset.column}]`)];
        return {
            column: element.dataset.column,
            text: element.textContent,
            file: table?.dataset.file,
            header: table?.tHead?.rows[0].cells[cell.cellIndex].textContent,
            index: isListed && cell ? cell.parentElement.sectionRowIndex : peers.indexOf(element),
        };
    });
    elements.forEach(element => element.remove());
    return {values, remainder: panel.textContent};
}"""
_ORDER_BY_HEADER = {"Non-canonical": "noncanonical", "Canonical": "canonical"}
_FILE_BY_COLUMN = {"other": "links", "net_support_bits": "links", "candidate": "candidates"}


def assert_panel_matches_files(button, tables, word):
    """Open the panel of ``button``, and compare each of its values with ``tables``.

    ``word`` is the button's row of ``words``. Return the (file stem, column, order) of the compared values.
    """
    panel = button.evaluate(_READ_PANEL_SCRIPT)
    assert not re.search(r"\d", panel["remainder"]), "a number in the panel names no column"
    word_rows = {
        name: table[
            (table["sentence_id"] == word.sentence_id) & (table["target_id"] == word.target_id)
        ].to_dict("records")
        for name, table in tables.items()
        if name in ("words", "candidates", "word_candidates", "links", "answers")
    }
    models = {row["model"] for row in word_rows["words"]}
    supporting_words = [value["text"] for value in panel["values"] if value["column"] == "other"]
    compared = set()
    for value in panel["values"]:
        column, header = value["column"], value["header"]
        file_stem = value["file"] or _FILE_BY_COLUMN.get(column, "words")
        model, order = header if header in models else word.model, _ORDER_BY_HEADER.get(header, word.order)
        rows = [
            row for row in word_rows[file_stem] if (row.get("model", model), row["order"]) == (model, order)
        ]
        if file_stem == "links":
            rows = [row for row in rows if row["other"] == supporting_words[value["index"]]]
        else:
            rows = [rows[value["index"]]]
        assert column in RESULT_COLUMNS[file_stem]
        assert any(_is_displayed_as(row[column], column, value["text"]) for row in rows), (value, rows)
        compared.add((file_stem, column, order))
    return compared


def _is_displayed_as(cell, column, text):
    if pd.isna(cell):
        return text in ("–", "not in the list", "␣")
    if column == "pieces":
        return re.sub("[ ·␣]", "", text) == re.sub("[ ▁Ġ]|##", "", cell)
    if isinstance(cell, str):
        return text == (VALUE_TERMS[column][cell].label if column in VALUE_TERMS else cell.strip() or "␣")
    if text == "<0.01%":
        return cell < 0.0001
    displayed = float(re.sub("[,%]", "", text).replace("−", "-"))
    return abs(displayed - cell * (100 if text.endswith("%") else 1)) <= 0.00501
