"""The step that exports the result tables."""

from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from clozeit.output.results.user_columns import restore_user_names
from clozeit.output.results.xlsx import is_oversized, write_workbook
from clozeit.schema.tables import RESULT_TABLES, get_csv_path
from clozeit.steps.job import Job
from clozeit.steps.published_tables import build_analysis_script, load_result_table


def run_step(job: Job) -> None:
    """Write the CSV files, the workbook and the R script to the output of ``job``."""
    parts_by_table, user_columns = job.collect_result_parts(), job.read_table("annotate", "user_columns")

    def load_table(name: str, *parts: Path) -> pd.DataFrame:
        return restore_user_names(load_result_table(name, list(parts), user_columns))

    def load_sheet(name: str, parts: list[Path]) -> pd.DataFrame:
        """Return the table, or only its index if it is too large for a sheet."""
        row_count = sum(pq.read_metadata(part).num_rows for part in parts)
        columns = set(pq.read_schema(parts[0]).names) - set(RESULT_TABLES[name].report_flags.split())
        if is_oversized(row_count, len(columns)):
            return pd.DataFrame(index=pd.RangeIndex(row_count))
        return load_table(name, *parts)

    lazy_tables = {
        get_csv_path(name): map(partial(load_table, name), parts) for name, parts in parts_by_table.items()
    }
    job.write_csv(lazy_tables)
    sheets = {name: load_sheet(name, parts) for name, parts in parts_by_table.items()}
    write_workbook(sheets, job.output_directory / "files/results.xlsx")
    script = build_analysis_script(job)
    (job.output_directory / "files/analysis.R").write_text(script, encoding="utf-8", newline="\n")
