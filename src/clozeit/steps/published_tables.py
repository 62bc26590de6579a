"""The result tables in their published form, and the R script that reads them."""

from pathlib import Path

import pandas as pd

from clozeit.output.results.csv_files import infer_column_types
from clozeit.output.results.r_script import SCRIPT_TABLES, infer_default_factors, render_analysis_script
from clozeit.output.results.user_columns import join_user_columns
from clozeit.schema.tables import RESULT_TABLES, get_csv_path
from clozeit.steps.job import Job, read_parts
from clozeit.steps.loaders import load_study_input


def load_result_table(name: str, parts: list[Path], user_columns: pd.DataFrame) -> pd.DataFrame:
    """Return the ``parts`` of the table ``name`` with its published columns, by their internal names.

    They include ``user_columns`` if the table declares them.
    """
    rows = read_parts(parts).drop(columns=RESULT_TABLES[name].report_flags.split())
    return join_user_columns(rows, user_columns) if RESULT_TABLES[name].has_user_columns else rows


def build_analysis_script(job: Job) -> str:
    """Return the source of ``analysis.R`` for the results among the inputs of ``job``."""
    parts_by_table, user_columns = job.collect_result_parts(), job.read_table("annotate", "user_columns")
    # The script names the columns by position, so that it never mistakes a user column for a result column.
    column_types = {
        get_csv_path(name): infer_column_types(load_result_table(name, parts[:1], user_columns))
        for name, parts in parts_by_table.items()
        if name in SCRIPT_TABLES
    }
    design = load_study_input(job, "experiment")
    if not design:
        factors = infer_default_factors(read_parts(parts_by_table["words"], ["genre", "order"]))
        return render_analysis_script(column_types, factors, None)
    observation_columns = column_types[get_csv_path("observations")]
    measures = [name for name in (*design.measures, *design.causal_measures) if name in observation_columns]
    return render_analysis_script(column_types, design.factors, measures)
