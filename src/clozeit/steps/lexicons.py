"""The step that downloads and compiles the lexical resources once, on a machine with network access."""

from clozeit.italian.resources.preparation import prepare_resources
from clozeit.italian.resources.spacy_model import resolve_model_directory
from clozeit.planning.dependency_records import to_portable_path
from clozeit.steps.job import Job


def run_step(job: Job) -> None:
    """Prepare the resources, and record spaCy's model as a dependency of ``job``."""
    job.track_file(to_portable_path(resolve_model_directory() / "meta.json"))
    prepare_resources()
