import errno
import json
import shutil
from pathlib import Path

import pytest

from clozeit import ClozeitError, read_results
from clozeit.output.results.publish import publish_files


@pytest.fixture
def publish_tables(tmp_path):
    def publish_tables(**texts):
        for name, text in texts.items():
            (tmp_path / name).write_text(f"x\n{text}\n")
        files = {f"{name}.csv": tmp_path / name for name in texts}
        return publish_files(
            files,
            {key: {"x": "text"} for key in files},
            {"format_version": 1},
            tmp_path / "results",
            tmp_path / "journal",
        )

    return publish_tables


def read_result_files(directory):
    return {file.name: file.read_text() for file in (directory / "results").iterdir() if file.is_file()}


def test_republishing_removes_only_obsolete_generated_files(publish_tables, tmp_path):
    publish_tables(words="one", scrambled="two")
    (tmp_path / "results" / "notes.txt").write_text("mine")
    assert publish_tables(words="three") == []
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == [
        "manifest.json",
        "notes.txt",
        "words.csv",
    ]
    assert read_results(tmp_path / "results").words.x.tolist() == ["three"]


def test_edited_result_is_backed_up(publish_tables, tmp_path):
    publish_tables(words="one")
    (tmp_path / "results" / "words.csv").write_text("my notes")
    (backup_path,) = publish_tables(words="two")
    assert backup_path.read_text() == "my notes"
    assert read_result_files(tmp_path)["words.csv"] == "x\ntwo\n"


def test_foreign_manifest_is_backed_up(publish_tables, tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "manifest.json").write_text("[]")
    (backup_path,) = publish_tables(words="one")
    assert backup_path.read_text() == "[]"


@pytest.mark.parametrize(("owner", "name", "call_count"), [(shutil, "copyfile", 2), (Path, "replace", 6)])
def test_failure_at_any_point_rolls_back(publish_tables, tmp_path, monkeypatch, owner, name, call_count):
    publish_tables(a="1", b="2")
    before, original_function = read_result_files(tmp_path), getattr(owner, name)
    for failing_index in range(call_count):
        call_indices = iter(range(100))

        def fail_once(*arguments, call_indices=call_indices, failing_index=failing_index):
            if next(call_indices) == failing_index:
                raise OSError(errno.ENOSPC, "No space left on device")
            return original_function(*arguments)

        monkeypatch.setattr(owner, name, fail_once)
        with pytest.raises(OSError, match="No space"):
            publish_tables(a="3", b="4")
        assert read_result_files(tmp_path) == before


@pytest.mark.parametrize("completed_move_count", range(6))
def test_publishing_recovers_from_a_kill_between_renames(
    publish_tables, tmp_path, monkeypatch, completed_move_count
):
    publish_tables(a="1", b="2")

    def exit_during_moves(moves):
        for source, destination in moves[:completed_move_count]:
            destination.parent.mkdir(exist_ok=True)
            source.replace(destination)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("clozeit.output.results.publish._move_files", exit_during_moves)
        publish_tables(a="3", b="4", c="5")
    assert publish_tables(a="6") == []
    assert sorted(read_result_files(tmp_path)) == ["a.csv", "manifest.json"]


def test_missing_manifest_error_has_a_hint(tmp_path):
    with pytest.raises(ClozeitError, match="snakemake --cores 4"):
        read_results(tmp_path)


def test_table_in_another_dialect_is_an_error(publish_tables, tmp_path):
    publish_tables(words="one")
    (tmp_path / "results" / "words.csv").write_text("x;y\n1;2\n")
    with pytest.raises(ClozeitError, match=r"words\.csv .* saved again"):
        read_results(tmp_path / "results")


def test_later_format_version_is_an_error(publish_tables, tmp_path):
    publish_tables(words="one")
    (tmp_path / "results" / "manifest.json").write_text(json.dumps({"format_version": 3, "files": {}}))
    with pytest.raises(ClozeitError, match="later release"):
        read_results(tmp_path / "results")


def test_reading_an_edited_result_emits_a_warning(publish_tables, tmp_path):
    publish_tables(words="one")
    directory = tmp_path / "results"
    (directory / "words.csv").write_text("x\ntwo\n")
    with pytest.warns(UserWarning, match="edited"):
        read_results(directory)


@pytest.mark.parametrize("name", ["results/manifest.json", "journal", "results/a.csv"])
@pytest.mark.parametrize("content", [b"", bytes(100)])
def test_blank_file_is_not_backed_up(publish_tables, tmp_path, name, content):
    publish_tables(a="1", b="2", c="3")
    (tmp_path / name).write_bytes(content)
    assert publish_tables(a="4", b="5") == []
    assert sorted(read_result_files(tmp_path)) == ["a.csv", "b.csv", "manifest.json"]
