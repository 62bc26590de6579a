"""User columns in the published tables."""

import pandas as pd

from clozeit.schema.tables import ADDED_COLUMNS, DISPLACED_PREFIX, get_published_name


def join_user_columns(rows: pd.DataFrame, user_columns: pd.DataFrame) -> pd.DataFrame:
    """Return ``rows`` joined with ``user_columns`` by sentence. Conflicting names get ``own_``."""
    conflicting_names = user_columns.columns.intersection(rows.columns).drop("sentence_id")
    user_columns = user_columns.rename(columns={name: f"own_{name}" for name in conflicting_names})
    return rows.merge(user_columns, on="sentence_id", how="left")


def restore_user_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Return ``rows`` with the published names of the user's columns, also as values of ``human_measure``.

    An added result column that has the name of a user's column gets ``DISPLACED_PREFIX``.
    """
    names = {column: get_published_name(column) for column in rows.columns}
    restored_names = {name.casefold() for column, name in names.items() if name != column}
    for column in ADDED_COLUMNS & restored_names & set(names):
        while names[column] in rows:
            names[column] = DISPLACED_PREFIX + names[column]
    if "human_measure" in rows:
        measures = {name: get_published_name(name) for name in rows["human_measure"].dropna().unique()}
        rows = rows.assign(human_measure=rows["human_measure"].replace(measures))
    return rows.rename(columns=names)
