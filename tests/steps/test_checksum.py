"""The corpus's checksum, which is part of the signature."""

import pytest

from clozeit.core.files import read_json
from support.studies import StudyFixture

ROWS = ["a,1,x,Piove.", "b,1,y,Nevica.", "c,2,x,Tuona.", "d,2,y,Grandina."]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    design = {"item": "item", "factors": {"kind": ["x", "y"]}}
    return StudyFixture.create(
        tmp_path_factory.mktemp("checksum") / "study", {"corpus": "s.csv", "design": design}
    )


@pytest.fixture(scope="module")
def original_checksum(study):
    return compute_checksum(study, ROWS)


def compute_checksum(study, rows):
    (study.directory / "s.csv").write_text("\n".join(["id,item,kind,text", *rows]))
    study.run_in_process("corpus", "annotate")
    return read_json(study.directory / ".clozeit/results/annotate/facts.json")["corpus"]["sha256"]


def test_checksum_ignores_the_row_order(study, original_checksum):
    assert compute_checksum(study, ROWS[::-1]) == original_checksum


def test_checksum_depends_on_the_factor_levels(study, original_checksum):
    swapped_rows = ["a,1,y,Piove.", "b,1,x,Nevica.", *ROWS[2:]]
    assert compute_checksum(study, swapped_rows) != original_checksum
