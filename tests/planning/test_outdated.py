"""A questionnaire may be in use by participants, so it is moved only if its content would change."""

from pathlib import Path

import pytest

from clozeit.core.files import read_json
from clozeit.planning.outdated import move_outdated_results
from support.studies import StudyFixture

SENTENCES = "sentences:\n  - {id: a, genre: news, text: Il gatto dorme sul divano.}\n"


@pytest.mark.parametrize(
    ("config", "is_outdated"),
    [
        (f"# My study\n{SENTENCES}", False),
        (f"human: {{answers: answers.csv}}\n{SENTENCES}", False),
        (f"frequency: {{list: list.csv}}\ntop_k: 3\n{SENTENCES}", False),
        (SENTENCES.replace("gatto", "cane"), True),
        (f"seed: 1\n{SENTENCES}", True),
    ],
)
def test_questionnaire_is_moved_only_if_its_dependencies_changed(tmp_path, config, is_outdated):
    study = StudyFixture.create(tmp_path / "study", {})
    (study.directory / "list.csv").write_text("word,count\nil,5\ngatto,2\n")
    (study.directory / "config.yaml").write_text(SENTENCES)
    study.run_in_process("corpus", "annotate", "cloze_lists", "publish-questionnaire")
    (study.directory / "config.yaml").write_text(config)
    study.run_in_process("corpus", "annotate")
    with study.patch_environment():
        work_directory = Path(".clozeit/results")
        messages = list(
            move_outdated_results(Path("results"), work_directory, read_json(work_directory / "plan.json"))
        )
    assert len(messages) == is_outdated
    assert (study.directory / "results/questionnaire/list-1.xlsx").exists() != is_outdated
