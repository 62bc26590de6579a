import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from clozeit.output.results.csv_files import read_csv, write_csv
from clozeit.pipeline.annotation.user_columns import build_user_column_rows


def test_dialect_is_excel_compatible(tmp_path):
    frame = pd.DataFrame(
        {
            "word": ["città", "=SOMMA(A1)", None],
            "hit": [True, False, True],
            "rank": pd.array([1, None, 3], dtype="Int64"),
            "bits": [-0.0, 1.25, None],
        }
    )
    write_csv([frame[:1], frame[1:]], tmp_path / "t.csv")
    expected = "\ufeffword,hit,rank,bits\ncittà,true,1,0\n'=SOMMA(A1),false,,1.25\n,true,3,\n"
    assert (tmp_path / "t.csv").read_bytes() == expected.replace("\n", "\r\n").encode()


def test_column_types_round_trip(tmp_path):
    frame = pd.DataFrame(
        {"id": ["010", "12"], "word": ["NA", "null"], "n": [1, 2], "x": [1.0, 2.0], "b": [True, False]}
    )
    actual = read_csv(tmp_path / "t.csv", write_csv([frame], tmp_path / "t.csv"))
    pd.testing.assert_frame_equal(actual, frame.astype({"n": "Int64"}))


@given(st.lists(st.text("'=+-@\t\r\n\", aè1.e", min_size=1), min_size=1, max_size=5))
def test_any_text_round_trips(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    types = write_csv([pd.DataFrame({"n": 1, "text": texts})], path)
    assert read_csv(path, types).text.tolist() == texts


def test_user_columns_round_trip(tmp_path):
    fields = {"a": {"=z": "-0.50", "Word": "x", "own_word": "y"}, "b": {"=Z": ""}}
    frame = build_user_column_rows(fields)
    actual = read_csv(tmp_path / "t.csv", write_csv([frame], tmp_path / "t.csv"))
    lines = (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["sentence_id,'=z,own_Word,own_own_word", "a,-0.50,x,y", "b,,,"]
    pd.testing.assert_frame_equal(actual, frame)


def test_numbers_in_a_text_column_are_not_escaped(tmp_path):
    numbers, formulas = ["-1.5", "NA", "-1", "+1", "-.5", "-1.2E-3"], ["-1+1", "+A1", "-", "'-1"]
    frame = pd.DataFrame({"z": numbers + formulas})
    for chunks in ([frame], [frame[:1], frame[1:]]):
        types = write_csv(chunks, tmp_path / "t.csv")
        lines = (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()
        assert lines == ["z", *numbers, *("'" + text for text in formulas)]
        pd.testing.assert_frame_equal(read_csv(tmp_path / "t.csv", types), frame)
