"""The step that fetches the sentence encoder ``semantic_model``."""

from clozeit.models.checkpoint import find_encoder
from clozeit.steps.job import Job
from clozeit.steps.loaders import save_checkpoint


def run_step(job: Job) -> None:
    """Resolve the encoder, and save its checkpoint to the output of ``job``."""
    if model := job.settings.semantic_model:
        job.track_file(model.name)  # a local directory of that name takes precedence over the hub
        save_checkpoint(job, find_encoder(model.name, model.revision))
