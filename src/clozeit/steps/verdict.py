"""The step that reports the verdict: whether the recomputed predictions match the stored ones."""

from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.core.files import read_json
from clozeit.steps.job import Job


def run_step(job: Job) -> None:
    """Queue the verdict as a message of ``job``, or raise it as an error if a model disagrees."""
    directory = job.get_input_path("verification")
    verdict = (directory / "files/verdict.txt").read_text(encoding="utf-8").rstrip()
    if not read_json(directory / "outcome.json")["agrees"]:
        raise ClozeitError(Diagnostic(verdict.removesuffix(".")))
    job.messages.append(verdict)
