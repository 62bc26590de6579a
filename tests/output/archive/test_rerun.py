"""A packed study that fails reports its cause as data."""

import shutil

import pytest

from clozeit.core.errors import ClozeitError
from clozeit.output.archive.rerun import run_packed_study
from support.studies import CHECKOUT


@pytest.mark.parametrize(
    ("config", "cause"),
    [("corpus: [frasi.csv]\nweigths: {}\n", "weights"), ("corpus: [frasi.csv]\n", "frasi.csv, row 2")],
    ids=["at startup", "in a step"],
)
def test_error_names_the_cause(tmp_path, config, cause):
    shutil.copy(CHECKOUT / "Snakefile", tmp_path)
    shutil.copytree(CHECKOUT / "profiles", tmp_path / "profiles")
    (tmp_path / "software").symlink_to(CHECKOUT / "src")
    (tmp_path / "config.yaml").write_text(f"models: [./absent]\n{config}")
    (tmp_path / "frasi.csv").write_text("id,genre,text\nm1,news,Il gatto <mask> sul divano.\n")
    with pytest.raises(ClozeitError, match=f"(?s)did not run from it: .*{cause}"):
        run_packed_study(tmp_path, 1, tmp_path / "hub")


def test_error_without_a_cause_names_the_exit_status(tmp_path):
    with pytest.raises(ClozeitError, match="Snakemake exited with status 1"):
        run_packed_study(tmp_path, 1, tmp_path / "hub")
