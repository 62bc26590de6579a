"""The validation of behavioral measures. All the data are invented."""

import numpy as np
import pandas as pd
import pytest

from clozeit.config.loader import load_config
from clozeit.core.errors import ClozeitError
from support.participant_files import (
    SENTENCE_TEXTS,
    capture_load_error,
    load_participant_data,
    parse_hint,
    write_rows,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

FIXATIONS = [[0, 240, 220, 0, 260], [200, 260, 0, 0, 280], [0, 250, 240, 180, 0], [220, 230, 260, 0, 300]]


def write_times(times_by_participant, measure="first_fixation"):
    rows = [
        (f"a{participant}", "s1", token, word, time)
        for participant, times in enumerate(times_by_participant)
        for token, (word, time) in enumerate(zip(SENTENCE_TEXTS["s1"].split(), times, strict=True), 1)
    ]
    write_rows("times.csv", [("participant", "sentence_id", "token", "word", measure), *rows])
    return {"path": "times.csv", "measures": [measure]}


def write_values(values, measure="rating"):
    rows = [(f"p{index}", "s1", value) for index, value in enumerate(values)]
    write_rows("values.csv", [("participant", "sentence_id", measure), *rows])
    return {"path": "values.csv", "measures": [measure]}


def read_mean(entry):
    return load_participant_data({"sentences": entry}).tables["sentences"][entry["measures"][0]].item()


def test_zero_times_error_lists_their_rows():
    message = capture_load_error({"words": write_times(FIXATIONS)})
    assert message.startswith(
        "times.csv, row 2 (also row 5, row 9, row 10, row 12, row 16, row 20): first_fixation is 0 in 7 of 20"
    )


def test_hint_for_zero_times_gives_the_means_of_fixated_words():
    entry = write_times(FIXATIONS)
    data = load_participant_data(
        {"words": entry | parse_hint(capture_load_error({"words": entry}), "valid_range")}
    )
    assert data.tables["words"]["first_fixation"].tolist() == [210, 245, 240, 180, 280]
    assert [(exclusion.excluded_count, exclusion.total_count) for exclusion in data.exclusions] == [(7, 20)]


def test_range_from_zero_keeps_zero_times():
    data = load_participant_data({"words": write_times(FIXATIONS) | {"valid_range": [0, 2000]}})
    assert data.tables["words"]["first_fixation"].tolist() == [105, 245, 180, 45, 210]


def test_zero_among_times_in_seconds_is_an_error():
    assert "rt is 0 in 1 of 5" in capture_load_error(
        {"words": write_times([[0.31, 0.4, 0, 0.52, 0.6]], "rt")}
    )


@pytest.mark.parametrize("values", [[0, 1, 1, 0, 0], [0, 2, 1, 3, 0], [-80.5, 0, 95, -20, 130]])
def test_zeros_are_valid_in_non_time_measures(values):
    data = load_participant_data({"words": write_times([values], "value_1")})
    assert data.tables["words"]["value_1"].tolist() == values


@pytest.mark.parametrize("impossible_time", [185_000, 30_000, 0.41, -4500.5])
def test_impossible_time_is_an_error_until_valid_range_excludes_it(impossible_time):
    times = np.random.default_rng(0).lognormal(6, 0.4, (394, 5)).round().astype(object)
    expected = times[1:, 2].mean()
    times[0, 2] = impossible_time
    entry = write_times(times, "rt")
    message = capture_load_error({"words": entry})
    assert message.startswith(f"times.csv, row 4: rt is {impossible_time},")
    data = load_participant_data({"words": entry | parse_hint(message, "valid_range")})
    assert data.tables["words"]["rt"][2] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_skewed_times_need_no_setting(seed):
    times = np.random.default_rng(seed).lognormal(6, 0.5, (400, 5)).round()
    means = load_participant_data({"words": write_times(times, "rt")}).tables["words"]["rt"]
    assert means.tolist() == pytest.approx(times.mean(axis=0))


@pytest.mark.parametrize("typo", [77, 11, 3471234567])
def test_rating_off_the_scale_is_an_error_until_valid_range_excludes_it(typo):
    entry = write_values([1, 2, 3, 4, 5, 6, 7] * 2 + [typo])
    message = capture_load_error({"sentences": entry})
    assert message.startswith(f"values.csv, row 16: rating is {typo},")
    assert read_mean(entry | parse_hint(message, "valid_range")) == 4


@pytest.mark.parametrize(
    "values", [[1] * 19 + [7], [0, 5, 20, 35, 50, 60, 80, 90, 95, 100], [-3, -1, -2, 3, 1]]
)
def test_ordinary_scales_need_no_setting(values):
    assert read_mean(write_values(values)) == pytest.approx(np.mean(values))


def test_valid_range_applies_only_to_the_measure_that_it_names():
    write_rows("v.csv", [("sentence_id", "rating", "rt"), ("s1", 7, 900), ("s1", 5, 90_000), ("s1", 3, 700)])
    entry = {"path": "v.csv", "measures": ["rating", "rt"], "valid_range": {"rt": [200, 5000]}}
    assert load_participant_data({"sentences": entry}).tables["sentences"][
        ["rating", "rt"]
    ].values.tolist() == [[5, 800]]


def test_valid_range_in_another_unit_is_an_error():
    entry = write_values([0.8, 1.5, 2.25], "rt") | {"valid_range": [100, 3000]}
    assert "excludes most values of rt" in capture_load_error({"sentences": entry})


@pytest.mark.parametrize(
    ("valid_range", "expected"),
    [
        ("3000", "give the lowest and the highest"),
        ([3000, 100], "the lower one first"),
        (["100", "3.000"], "may be 3000 or 3"),
        ({"rt": [1, 2]}, '"rt" under valid_range is not listed under measures'),
    ],
)
def test_invalid_valid_range_is_explained(valid_range, expected):
    entry = {"path": "t.csv", "measures": ["ms"], "valid_range": valid_range}
    with pytest.raises(ClozeitError, match=expected):
        load_config([], {"human": {"words": entry}})


def test_ambiguous_separator_error_names_both_values():
    message = capture_load_error({"sentences": write_values([987, "1.234", "1.050"], "ms")})
    assert 'row 3: ms "1.234" may be 1234 or 1.234' in message


@pytest.mark.parametrize(
    ("values", "measure", "settings", "expected"),
    [
        ([987, "1.234", "1.049"], "ms", {"valid_range": [100, 3000]}, 1090),
        ([1, "1.2340", "1.066"], "rt", {}, 1.1),
        ([4, "5.250"], "rating", {}, 4.625),
    ],
)
def test_ambiguous_separator_is_resolved_by_a_range_a_cell_or_a_scale(values, measure, settings, expected):
    assert read_mean(write_values(values, measure) | settings) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lowest", "highest"),
    [
        ("1- Per niente", "5- Moltissimo"),
        ("1 = pessima", "5 = ottima"),
        ("1 (per niente)", "5 (del tutto)"),
        ("Per niente (1)", "Moltissimo (5)"),
        ("1 per niente", "5 moltissimo"),
    ],
)
def test_labelled_scale_points_are_read_as_their_numbers(lowest, highest):
    headers = [f"{SENTENCE_TEXTS[name]} - Quanto è naturale?" for name in ("s1", "s2", "s3")]
    responses = [(highest, 3, lowest), (highest, 4, lowest), (4, 2, 2), (highest, 4, lowest)]
    write_rows("survey.csv", [headers, *responses])
    data = load_participant_data({"sentences": {"path": "survey.csv", "measures": ["rating"]}})
    assert data.tables["sentences"]["rating"].tolist() == [4.75, 3.25, 1.25]


@pytest.mark.parametrize("cell", ["3 e mezzo", "3 o 4", "3-4", "Moltissimo", "2 s"])
def test_invalid_scale_point_error_counts_every_cell(cell):
    write_rows("survey.csv", [(SENTENCE_TEXTS["s1"], SENTENCE_TEXTS["s2"]), (cell, cell), (3, cell)])
    message = capture_load_error({"sentences": {"path": "survey.csv", "measures": ["rating"]}})
    assert f'rating "{cell}" is not a number (such cells: 3)' in message


def test_published_means_of_meco_need_no_setting(test_data):
    means = pd.read_csv(test_data / "data/human/meco/it.csv").query("model == 'monot_all'")["gaze_rt"]
    write_rows("means.csv", [("sentence_id", "token", "gaze_ms"), *(("s1", 1, mean) for mean in means)])
    data = load_participant_data({"words": {"path": "means.csv", "measures": ["gaze_ms"]}})
    assert data.tables["words"]["gaze_ms"].item() == pytest.approx(means.mean())
