"""Behavioral data in the archive: one sheet of each kind, with only the rows and columns in use."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from clozeit.config.human import ParticipantDataConfig
from clozeit.corpus.behavioral.values import EXCLUDED_CELL
from clozeit.output.results.csv_files import write_csv
from clozeit.schema.keys import SENTENCE_KEY, TARGET_KEY
from clozeit.schema.tables import get_user_column_name


def write_participant_sheets(
    participant_config: ParticipantDataConfig,
    participant_rows: Mapping[str, pd.DataFrame],
    texts: pd.DataFrame,
    directory: Path,
) -> Iterator[str]:
    """Write the archive's behavioral sheets, and yield a description of each.

    Args:
        participant_config: The ``participant_config`` settings, whose packed form names the files.
        participant_rows: The anonymized rows, by kind of sheet.
        texts: The annotated sentences.
        directory: The root of the archive.
    """
    tokens = dict(
        zip(texts[SENTENCE_KEY].itertuples(index=False, name=None), texts["text"].str.split(" "), strict=True)
    )
    for kind, kind_rows in participant_rows.items():
        (sheet_config,) = participant_config.anonymize().list_sheets(kind)
        if kind == "answers":
            sheet = kind_rows[["participant", *TARGET_KEY]].assign(answer=kind_rows["typed"])
            if kind_rows["count"].ne(1).any():
                sheet["count"] = kind_rows["count"]
        else:
            sheet = kind_rows[["participant", *SENTENCE_KEY]]
            if kind == "words":
                spans = kind_rows[[*SENTENCE_KEY, "token", "n_tokens"]].itertuples(index=False)
                words = [
                    " ".join(tokens[sentence_id, order][position - 1 : position - 1 + length])
                    for sentence_id, order, position, length in spans
                ]
                sheet = sheet.assign(token=kind_rows["token"], word=words)
            for name in sheet_config.measures:
                sheet[name] = kind_rows[get_user_column_name(name)].map(_format_value, na_action="ignore")
        write_csv([sheet], directory / sheet_config.path)
        participant_count = kind_rows.loc[kind_rows["participant"] != "", "participant"].nunique()
        participant_note = (
            f"{participant_count:,} participants, each named by a code"
            if participant_count
            else "no participant named"
        )
        column_names = ", ".join(sheet.columns)
        contents = f"{len(sheet):,} rows with the columns {column_names}"
        yield f"`{sheet_config.path}`: {contents}; {participant_note}."


def _format_value(value: float) -> str:
    """Return ``value`` in full, but never with three decimals, which could parse as a thousands group."""
    return EXCLUDED_CELL if math.isinf(value) else re.sub(r"\.\d{3}$", r"\g<0>0", str(value))
