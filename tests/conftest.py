import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from clozeit.core.threads import set_passive_wait_policy
from support.shared_builds import RUN_DIRECTORY_ENV_VAR

pytest_plugins = ["support.browser"]

# As in the steps' entry point: many tests run steps in this process.
gc.set_threshold(100_000)
set_passive_wait_policy()
# The test workers occupy every core, so an engine's second thread would only wait for one.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Schedule the slow end-to-end files first, so that the fast ones balance the workers' load."""
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "manual", "releases"))


def pytest_collection_finish():
    """Exempt the imported libraries from garbage collection, each pass of which would traverse them."""
    gc.freeze()


def pytest_sessionfinish():
    """Exempt the cached lexicons and models too, which pytest's five final passes would traverse."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _set_run_directory(tmp_path_factory, worker_id):
    base_directory = tmp_path_factory.getbasetemp()
    os.environ[RUN_DIRECTORY_ENV_VAR] = str(
        base_directory if worker_id == "master" else base_directory.parent
    )


@pytest.fixture(scope="session")
def test_data():
    """The directory of public test data. Skip if none is configured, and fail if it is incomplete."""
    configured_path = os.environ.get("CLOZEIT_TEST_DATA")
    if not configured_path:
        pytest.skip("CLOZEIT_TEST_DATA is not set to the directory of public test data")
    directory = Path(configured_path).resolve()
    for name in ("data", "set-similarity"):
        if not (directory / name).is_dir():
            pytest.fail(f"CLOZEIT_TEST_DATA={configured_path} has no subdirectory {name}/", pytrace=False)
    return directory
