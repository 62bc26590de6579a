"""Identification of the participant of each row, and merging of participant ids across files."""

import re
import unicodedata

import pandas as pd

from clozeit.config.fields import match_header_to_field, normalize_header
from clozeit.core.diagnostics import Diagnostic, SourceLocation, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.corpus.behavioral.ibex import SUBMISSION_COLUMN
from clozeit.corpus.behavioral.sheet import ParticipantSheet, get_configured_names
from clozeit.corpus.behavioral.warning_log import WarningLog
from clozeit.corpus.sentences import normalize_label

# "Subject" may be a grammatical subject, so such a column is used only if it varies within an item.
_ID_AFFIX = "(?:id|n|nr|num|number|no|codice|code)?"
_PARTICIPANT_HEADER = (
    f"{_ID_AFFIX}(?:sub(?:j|ject)?s?|sogg(?:ett[oi])?|participants?|partecipant[ei]|ppt?|reader|rater|"
    f"lettore|informant[e]?|respondent|worker|prolificp?){_ID_AFFIX}|pid|recordingsessionlabel"
)
IDENTITY_HEADER_PATTERN = re.compile(
    f"{_PARTICIPANT_HEADER}|(?:indirizzo|recipient)?e?mail(?:address)?|postaelettronica|"
    "(?:user|full|nick)?name|nome(?:utente|e?cognome)?|cognomee?nome|codice|code"
)
_LIST_HEADER_PATTERN = re.compile("(?:own)?lista?(?:id|number)?")
_SERIAL_ID_PATTERN = re.compile(r"[^\W\d_]{0,12} ?\d{1,3}")  # 1, P1, soggetto 12; after normalization


def identify_participants(
    sheet: ParticipantSheet, item_keys: pd.DataFrame, is_one_of_many: bool, warning_log: WarningLog
) -> pd.DataFrame:
    """Return the columns that identify the participant of each row of ``sheet``.

    ``item_keys`` has the sentence, token or gap of each row. In the result, ``participant`` may be empty,
    ``is_typed_id`` says that it comes from a cell, ``id_scope`` is the file, worksheet or list that assigned
    it, and ``identity`` is text that may contain the participant's name. ``is_one_of_many`` says that
    the kind of data has several files. Warnings are added to ``warning_log``.
    """
    ids = pd.Series(_read_ids(sheet, item_keys, is_one_of_many, warning_log), dtype=object)
    is_typed_id = (ids != "") & (ids != sheet.name)
    if sheet.is_survey:  # a response with no id is named by its location
        is_typed_id &= ids != sheet.locations.map(str)
    scopes = sheet.locations.map(lambda location: location.file_and_sheet).astype(object)
    identities = ids + " " + sheet.name
    for header, cells in sheet.unused_cells.fillna("").items():
        if _LIST_HEADER_PATTERN.fullmatch(normalize_header(str(header))):
            scopes = scopes + f", {header} " + cells
        elif IDENTITY_HEADER_PATTERN.fullmatch(normalize_header(str(header))):
            identities = identities + " " + cells
    if sheet.source.participant_ids == "separate":
        ids = ids.mask(is_typed_id, scopes + ": " + ids)
    return pd.DataFrame(
        {
            "participant": ids,
            "is_typed_id": is_typed_id,
            "id_scope": "" if sheet.source.participant_ids else scopes,
            "identity": identities,
        }
    )


def normalize_participant_id(participant_id: str) -> str:
    """Return ``participant_id`` without case, accents, punctuation and leading zeros: ``P01.`` is ``p 1``."""
    text = re.sub(r"(?<=^\d)[.,]0+$|(?<=\d\d)[.,]0+$", "", participant_id.strip())
    text = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    parts = (re.sub(r"[\W_]|^0+(?=\d)", "", part) for part in re.split(r"(\d+)", text))
    return " ".join(filter(None, parts))


def merge_participant_ids(rows: pd.DataFrame, key_columns: list[str], warning_log: WarningLog) -> pd.Series:
    """Return one id for each participant of ``rows``, or raise if the ids are ambiguous.

    ``key_columns`` identify an item. Warnings are added to ``warning_log``.
    """
    typed_ids = rows.loc[rows["is_typed_id"], "participant"].unique()
    normalized_ids = {typed_id: normalize_participant_id(typed_id) or typed_id for typed_id in typed_ids}
    merged_ids = rows["participant"].map(lambda name: normalized_ids.get(name, name))
    identified_rows = rows.assign(merged_id=merged_ids)[rows["is_typed_id"]]
    _check_scopes(identified_rows, key_columns)
    if conflict := _find_conflict(identified_rows, ["merged_id", *key_columns], "participant"):
        first, second = conflict
        raise ClozeitError(
            Diagnostic(
                f"participant {quote_value(second['participant'])} differs only in spelling from "
                f"{quote_value(first['participant'])} at {first.name}, and both have this sentence",
                hint="if they are one participant, keep one submission under one id; if they are two, give "
                "them distinct ids",
                location=_get_location(second),
            )
        )
    if conflict := _find_conflict(identified_rows, ["merged_id"], "participant"):
        first, second = conflict
        message = "participant ids that differ only in case, punctuation or leading zeros count as one"
        example = f"as {quote_value(first['participant'])} and {quote_value(second['participant'])} do"
        private_warning = Diagnostic(f"{message}, {example}", location=_get_location(second))
        warning_log.add(second["file_label"], Diagnostic(message), private_warning)
    return merged_ids


def _get_location(row: pd.Series) -> SourceLocation:
    assert isinstance(row.name, SourceLocation)
    return row.name


def _check_scopes(rows: pd.DataFrame, key_columns: list[str]) -> None:
    """Raise if an id in two scopes may be either two participants or two sessions of one participant."""
    serial_ids = list(filter(_SERIAL_ID_PATTERN.fullmatch, rows["merged_id"].unique()))
    conflict = _find_conflict(rows[rows["merged_id"].isin(serial_ids)], ["merged_id"], "id_scope")
    if conflict := conflict or _find_conflict(rows, ["merged_id", *key_columns], "id_scope"):
        first, second = conflict
        raise ClozeitError(
            Diagnostic(
                f"participant {quote_value(second['participant'])} occurs in both {first['id_scope']} "
                f"and {second['id_scope']}",
                hint="if each has participants of its own, write participant_ids: separate in the entry; if "
                "an id is the same participant in both, write participant_ids: shared",
                location=_get_location(second),
            )
        )


def _find_conflict(
    rows: pd.DataFrame, group_columns: list[str], column: str
) -> tuple[pd.Series, pd.Series] | None:
    """Return the first two rows that agree in ``group_columns`` and differ in ``column``."""
    distinct_rows = rows.drop_duplicates([*group_columns, column])
    conflicting_rows = distinct_rows[distinct_rows.duplicated(group_columns, keep=False)]
    if conflicting_rows.empty:
        return None
    _, group = next(iter(conflicting_rows.groupby(group_columns, sort=False)))
    return group.iloc[0], group.iloc[1]


def _read_ids(
    sheet: ParticipantSheet, item_keys: pd.DataFrame, is_one_of_many: bool, warning_log: WarningLog
) -> list[str]:
    if sheet.is_survey:
        rows = zip(sheet.get_column("participant"), sheet.locations, strict=True)
        return [normalize_label(cell) or str(location) for cell, location in rows]
    may_infer = "participant" not in get_configured_names(sheet.source) and "count" not in sheet.cells
    is_one_participant = may_infer and is_one_of_many and not item_keys.duplicated().any()
    if may_infer and not is_one_participant and not any(sheet.get_column("participant")):
        _infer_participant_column(sheet, item_keys, warning_log)
    ids_by_cell = {cell: normalize_label(cell) for cell in set(sheet.get_column("participant"))}
    if is_one_participant and len(set(ids_by_cell.values()) - {""}) < 2:
        return [max(ids_by_cell.values(), default="") or sheet.name] * len(item_keys)
    return [ids_by_cell[cell] for cell in sheet.get_column("participant")]


def _infer_participant_column(
    sheet: ParticipantSheet, item_keys: pd.DataFrame, warning_log: WarningLog
) -> None:
    """Use a column that has a participant's header and varies within an item, or warn of a likely one."""
    columns = sheet.unused_cells
    if SUBMISSION_COLUMN in columns:
        sheet.use_column(SUBMISSION_COLUMN, "participant")
        return
    items = item_keys.groupby(list(item_keys.columns)).ngroup().to_numpy()
    pair_counts = {str(header): len(set(zip(items, cells, strict=True))) for header, cells in columns.items()}
    varying_headers = [header for header, count in pair_counts.items() if count > len(set(items))]
    identified_rows = [
        header for header in columns if match_header_to_field(header, {"participant": _PARTICIPANT_HEADER})
    ]
    if len(identified_rows) == 1 and identified_rows[0] in varying_headers:
        sheet.use_column(identified_rows[0], "participant")
        return
    recurring_headers = [header for header in varying_headers if columns[header].nunique() < len(items)]
    recurring_headers.sort(key=lambda header: (-pair_counts[header], columns[header].nunique()))
    if candidates := identified_rows or recurring_headers:
        header = quote_value(candidates[0])
        effect = "may name the participants, but is not used, so each row counts as another participant"
        warning_log.add(
            sheet.label,
            Diagnostic(f"a column {effect}", hint="`clozeit check` says which, and what to write"),
            Diagnostic(
                f"the column {header} {effect}",
                hint=f"if it does, write columns: {{participant: {header}}} in the file's entry; if not, "
                "{participant: none}",
                location=SourceLocation(sheet.name),
            ),
        )
