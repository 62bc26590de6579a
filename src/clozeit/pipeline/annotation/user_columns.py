"""The columns that a user added to the sentences."""

from collections.abc import Mapping

import pandas as pd

from clozeit.schema.tables import get_user_column_name


def build_user_column_rows(fields: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """Return the user columns, with a row for each sentence.

    ``fields`` maps a sentence id to its values by header. Headers that differ only in case share a column.
    """
    column_names: dict[str, str] = {}
    rows = []
    for sentence_id, values in fields.items():
        row: dict[str, str | None] = {"sentence_id": sentence_id}
        for header, text in values.items():
            column_name = get_user_column_name(header)
            row[column_names.setdefault(column_name.casefold(), column_name)] = text or None
        rows.append(row)
    return pd.DataFrame(rows, dtype="str")
