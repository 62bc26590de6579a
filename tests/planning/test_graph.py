"""The step graph, and the module names that other code refers to in strings."""

from importlib.util import find_spec
from pathlib import Path

import pytest

from clozeit.config.schema import Settings
from clozeit.planning import workers
from clozeit.planning.dependency_records import StepDirectory
from clozeit.planning.graph import build_step_graph, list_required_steps
from clozeit.planning.outdated import AUXILIARY_TARGETS

MINIMAL = {"models": ["a/first", "b/second"]}
EXTENDED = MINIMAL | {
    "semantic_model": "c/encoder",
    "human": {"answers": "answers.csv"},
    "frequency": {"list": "list.csv"},
}


def build_graph(config):
    return build_step_graph(Settings.model_validate(config), shard_count=2)


@pytest.mark.parametrize("config", [MINIMAL, EXTENDED])
def test_inputs_precede_their_step(config):
    graph = build_graph(config)
    steps = list(graph)
    for index, step in enumerate(steps):
        assert set(graph[step]) <= set(steps[:index]), step


def test_every_step_has_a_module():
    names = build_graph(EXTENDED).keys() - {"download", "predictions"}
    module_names = {f"clozeit.steps.{StepDirectory(Path(), name).step}" for name in names}
    assert [name for name in module_names if find_spec(name) is None] == []


def test_score_depends_only_on_predictions_of_its_model():
    steps = list_required_steps(build_graph(MINIMAL), ["score/1"])
    assert [step for step in steps if step.startswith("predict/")] == ["predict/1/0", "predict/1/1"]


@pytest.mark.parametrize(("config", "is_required"), [(MINIMAL, False), (EXTENDED, True)])
@pytest.mark.parametrize("step", ["encoder", "human_sheets", "human"])
def test_optional_step_is_required_only_if_configured(step, config, is_required):
    assert (step in list_required_steps(build_graph(config), ["publish"])) == is_required


def test_every_auxiliary_result_has_a_publish_step():
    publish_steps = {step for step in build_graph(MINIMAL) if step.startswith("publish-")}
    assert publish_steps == {f"publish-{name}" for name in AUXILIARY_TARGETS}


def test_steps_routed_to_the_text_worker_exist():
    assert set(workers._TEXT_STEPS) <= build_graph(MINIMAL).keys()


@pytest.mark.parametrize(
    "module_name", [name for names in workers._PRELOADED_MODULES.values() for name in names]
)
def test_module_preloaded_by_a_worker_exists(module_name):
    assert find_spec(module_name) is not None
