import math
from pathlib import Path

import pytest

from clozeit.config.sources import FileSource
from clozeit.core.errors import ClozeitError
from clozeit.core.messages import raise_if_errors
from clozeit.corpus.raw_records import DiagnosticCollector
from clozeit.corpus.readers.columns import ColumnSpec
from clozeit.corpus.readers.numbers import read_numbers
from clozeit.corpus.readers.table import read_table

TIMES = ColumnSpec(["sentence_id", "gaze_ms"], optional=["order", "participant"])


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_times(text):
    Path("times.csv").write_text(text, "utf-8")
    collector = DiagnosticCollector()
    rows = list(read_table(FileSource(path="times.csv"), TIMES, collector).records)
    raise_if_errors(collector.errors)
    return rows, collector.warnings


def parse_numbers(cells, **options):
    rows, _ = read_times("sentence_id;gaze_ms\n" + "".join(f"s;{cell}\n" for cell in cells))
    return read_numbers(rows, "gaze_ms", **options)


def test_records_have_requested_columns_with_locations():
    rows, warnings = read_times(
        "Tempi di lettura\n\nGaze (ms);Sentence ID;ORDER;età\n212,5; v1 ;canonical;31\n;v2\n"
    )
    assert [(str(row.location), row.cells, row.user_cells) for row in rows] == [
        ("times.csv, row 4", {"gaze_ms": "212,5", "sentence_id": "v1", "order": "canonical"}, {"età": "31"}),
        ("times.csv, row 5", {"gaze_ms": "", "sentence_id": "v2", "order": ""}, {"età": ""}),
    ]
    assert not warnings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sentence_id,gaze\nv1,2", 'needed: gaze_ms. This one has "sentence_id", "gaze"'),
        ("sentence_id,gaze_ms\nv1,212,5", "row 2: the row has more cells"),
        ("sentence_id,gaze_ms\nv1,2\nsentence_id,order\nv2,canonical", "row 3: no row names.*gaze_ms"),
    ],
)
def test_error_has_location(text, expected):
    with pytest.raises(ClozeitError, match=expected):
        read_times(text)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["212,5", "-3", "1.377", ",5"], {}, [212.5, -3, 1377, 0.5]),
        (["212.5", "1,377", "1 200.25", "2e3"], {}, [212.5, 1377, 1200.25, 2000]),
        (["1,377", "2"], {"expected_range": (1, 7)}, [1.377, 2]),
        (["1,377", "200"], {"expected_range": (100, 3000)}, [1377, 200]),
        (["1,377", "2"], {"is_whole": True}, [1377, 2]),
        (["1.377", "0.259"], {"is_whole": True}, [1.377, 0.259]),
    ],
)
def test_decimal_separator_is_inferred_from_whole_column(cells, options, expected):
    assert parse_numbers(cells, **options) == expected


def test_empty_cell_is_nan():
    assert math.isnan(parse_numbers(["", "2"])[0])


@pytest.mark.parametrize("cell", ["2.5", "circa 2", "1.23.4", "inf"])
def test_cell_outside_column_notation_is_rejected(cell):
    with pytest.raises(ClozeitError, match=f'row 3: gaze_ms "{cell}"'):
        parse_numbers(["6,4", cell])
