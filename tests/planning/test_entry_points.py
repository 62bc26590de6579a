"""Entry points set the OpenMP wait policy before torch loads. An import leaves it to the host program."""

import os
import subprocess
import sys

import pytest

from support.studies import CHECKOUT

ENTRY_POINTS = {
    "cli": "from clozeit.cli.main import main; main(['check', 'absent.yaml'])",
    "step": "from clozeit.steps.__main__ import configure_process; configure_process()",
    "snakefile": "from clozeit.planning.start import start; start([], {}, True)",
}


def read_wait_policy(code, **variables):
    """Return the policy after ``code`` has run in a new process, which must not have imported torch."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    script = f"import os, sys; {code}; assert 'torch' not in sys.modules; print(os.getenv('OMP_WAIT_POLICY'))"
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=environment | variables, cwd=CHECKOUT, text=True).strip()


def test_import_does_not_set_the_wait_policy():
    imports = "import clozeit.cli.main, clozeit.planning.start, clozeit.steps.__main__"
    assert read_wait_policy(imports) == "None"


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_entry_point_sets_a_passive_wait_policy(entry_point):
    assert read_wait_policy(ENTRY_POINTS[entry_point]) == "passive"


def test_explicit_wait_policy_is_preserved():
    assert read_wait_policy(ENTRY_POINTS["step"], OMP_WAIT_POLICY="active") == "active"
