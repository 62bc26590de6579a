"""The dependency record in the manifest of an auxiliary target, as users have it stored."""

import json

import pytest

from clozeit.planning.dependency_records import parse_dependency_record, serialize_dependency_record
from clozeit.planning.outdated import move_outdated_results

STORED_RECORD = {
    "facts": {"seed": "98089e6d36f78e9766c9ea34d5acb3611f3a92cd81c5eb102095d924ffc7d08b"},  # of the value 0
    "places": {"absent.csv": None},
    "folders": {"corpus": {"": "0123"}},
}


def is_moved_to_outdated(directory, record, seed):
    (directory / "lists").mkdir()
    (directory / "lists/list-1.csv").write_text("id\n")
    manifest = {"format_version": 2, "files": {"list-1.csv": {}}, "made_from": record}
    (directory / "lists/manifest.json").write_text(json.dumps(manifest))
    list(move_outdated_results(directory, directory / "work", {"seed": seed}))
    return (directory / "outdated/lists/list-1.csv").exists()


def test_serialization_preserves_the_stored_keys():
    assert serialize_dependency_record(parse_dependency_record(STORED_RECORD)) == STORED_RECORD


@pytest.mark.parametrize(("seed", "expected"), [(0, False), (1, True)])
def test_stored_record_is_compared_with_the_plan(tmp_path, seed, expected):
    assert is_moved_to_outdated(tmp_path, STORED_RECORD, seed) == expected


@pytest.mark.parametrize(
    "record",
    [
        None,
        {},
        STORED_RECORD | {"unknown": {}},
        STORED_RECORD | {"facts": []},
        STORED_RECORD | {"folders": {"corpus": "0123"}},
    ],
)
def test_unreadable_record_counts_as_outdated(tmp_path, record):
    assert is_moved_to_outdated(tmp_path, record, seed=0)
