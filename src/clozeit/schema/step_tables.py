"""The columns of the tables that pass between steps. Those of result tables are in ``tables.toml``."""

from collections.abc import Iterable
from typing import NamedTuple

from clozeit.schema.tables import RESULT_COLUMNS, RESULT_TABLES, USER_COLUMN_TABLES


class TableSchema(NamedTuple):
    """The columns that a table must have and may have."""

    required: list[str]
    optional: list[str]
    allows_user_columns: bool


def _build_schema(required: str, optional: str = "", allows_user_columns: bool = False) -> TableSchema:
    return TableSchema(required.split(), optional.split(), allows_user_columns)


_TARGET_KEY = "sentence_id order target_id"
_WARNINGS_SCHEMA = _build_schema("sentence_id message")
_TARGET_COLUMNS = """
    sentence_id genre order target_id word start end upos lemma feats deprel agreement analysed_by paired
    repeated construction position token region word_class moved doubtful document line ends_line
    line_position document_cluster in_main_figures word_forms"""
_SPAN_COLUMNS = "sentence_id genre order region alternative original text start end"
_LINK_COLUMNS = f"{_TARGET_KEY} word other other_start support_bits edge_bits net_support_bits"
_LIKELIHOOD_COLUMNS = "pll_original_bits pll_word_l2r_bits n_pieces"
_TOKEN_RESPONSE_SCHEMA = _build_schema(
    "sentence_id order token n_tokens participant", allows_user_columns=True
)
_SENTENCE_RESPONSE_SCHEMA = _build_schema("sentence_id order participant", allows_user_columns=True)
_CLOZE_RESPONSE_SCHEMA = _build_schema(f"{_TARGET_KEY} typed answer count participant")

# By step and table.
STEP_TABLES = {
    "annotate": {
        "texts": _build_schema(
            "sentence_id genre order text before after construction source document document_cluster"
        ),
        "word_forms": _build_schema(
            "sentence_id genre order word start end upos lemma is_target elided doubtful document line "
            "ends_line line_position document_cluster word_class in_main_figures"
        ),
        "targets": _build_schema(_TARGET_COLUMNS),
        "dependencies": _build_schema(
            "sentence_id genre order start target_id head_id deprel word_class lemma document_cluster"
        ),
        "spans": _build_schema(_SPAN_COLUMNS),
        "user_columns": _build_schema("sentence_id", allows_user_columns=True),
        "warnings": _WARNINGS_SCHEMA,
    },
    "frequency": {
        "targets": _build_schema(
            f"{_TARGET_COLUMNS} frequency_rank zipf band frequency_absent frequency_surprisal_bits log_rank "
            "lemma_zipf lemma_band length"
        ),
    },
    "predict": {
        "words": _build_schema(
            f"{_TARGET_KEY} n_pieces pieces piece_ids pieces_differ target_rank hit surprisal_bits "
            "subword_surprisal_bits entropy_bits kind prior_bits",
            optional="word_hit word_rank",
        ),
        "candidates": _build_schema(
            f"{_TARGET_KEY} candidate_rank candidate piece piece_id probability is_word"
        ),
        "word_candidates": _build_schema(
            f"{_TARGET_KEY} candidate_rank candidate pieces n_pieces probability"
        ),
        "sentences": _build_schema("sentence_id order", optional=_LIKELIHOOD_COLUMNS),
        "form_pieces": _build_schema("sentence_id order start n_pieces"),
        "spans": _build_schema(f"{_SPAN_COLUMNS} n_pieces pieces surprisal_bits subword_surprisal_bits"),
        "links": _build_schema(_LINK_COLUMNS),
        "warnings": _WARNINGS_SCHEMA,
    },
    "score": {
        "by_weights": _build_schema(f"model {_TARGET_KEY} weights linguistic_score corrected_score"),
        "form_pieces": _build_schema("model sentence_id order start n_pieces"),
        "piece_ids": _build_schema(f"{_TARGET_KEY} piece_ids"),
        "links": _build_schema(f"model {_LINK_COLUMNS} relation genre document_cluster lemma both_content"),
        "warnings": _WARNINGS_SCHEMA,
    },
    "human_sheets": {
        "words": _build_schema("sentence_id order token participants", allows_user_columns=True),
        "sentences": _build_schema("sentence_id order participants", allows_user_columns=True),
        "answers": _build_schema(f"{_TARGET_KEY} answer count"),
        "rows/words": _TOKEN_RESPONSE_SCHEMA,
        "rows/sentences": _SENTENCE_RESPONSE_SCHEMA,
        "rows/answers": _CLOZE_RESPONSE_SCHEMA,
        # The responses for the reviewers' package, in which an excluded value is infinity.
        "package_rows/words": _TOKEN_RESPONSE_SCHEMA,
        "package_rows/sentences": _SENTENCE_RESPONSE_SCHEMA,
        "package_rows/answers": _CLOZE_RESPONSE_SCHEMA,
        "warnings": _WARNINGS_SCHEMA,
    },
}

# The statistics read these result tables, which must have every declared column but the ones named here.
_OPTIONAL_RESULT_COLUMNS = {
    "words": "word_hit word_rank",
    "scrambled_words": "word_hit word_rank",
    "sentences": _LIKELIHOOD_COLUMNS,
    "candidates": "",
    "regions": "",
    "word_forms": "",
}


def get_table_schema(step: str, table: str) -> TableSchema:
    """Return the schema of ``table``, such as ``targets`` or ``results/words``, that ``step`` writes."""
    if table in STEP_TABLES.get(step, ()):
        return STEP_TABLES[step][table]
    name = table.removeprefix("results/")
    if name == table or name not in RESULT_COLUMNS:
        raise ValueError(f"Step {step} has no table {table!r}. Declare it in schema/.")
    if name in _OPTIONAL_RESULT_COLUMNS:
        optional = _OPTIONAL_RESULT_COLUMNS[name].split()
        required = [column for column in RESULT_COLUMNS[name] if column not in optional]
        return TableSchema(required, optional, allows_user_columns=False)
    return TableSchema(
        RESULT_TABLES[name].report_flags.split(),
        RESULT_COLUMNS[name],
        allows_user_columns=name in USER_COLUMN_TABLES,
    )


def validate_columns(step: str, table: str, columns: Iterable[str]) -> None:
    """Raise ``ValueError`` if ``columns`` do not match the schema of ``table`` of ``step``.

    They must include every required column, and no undeclared one.
    """
    schema, actual = get_table_schema(step, table), set(columns)
    missing = set(schema.required) - actual
    undeclared = set() if schema.allows_user_columns else actual - {*schema.required, *schema.optional}
    if missing or undeclared:
        raise ValueError(
            f"Table {table!r} of step {step} differs from its declaration in schema/: "
            f"missing columns {sorted(missing)}, undeclared columns {sorted(undeclared)}."
        )
