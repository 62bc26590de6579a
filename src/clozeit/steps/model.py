"""The step that fetches one entry of ``models``, or its fallback."""

from clozeit.config.schema import ModelEntry
from clozeit.models.checkpoint import resolve_model_entry
from clozeit.models.choices import get_choice_path
from clozeit.steps.job import Job
from clozeit.steps.loaders import save_checkpoint


def run_step(job: Job) -> None:
    """Resolve the model, and save its checkpoint to the output of ``job``."""
    model_entry = ModelEntry.model_validate(job.get_parameter(f"models.{job.destination.model_index}"))
    for model in filter(None, (model_entry, model_entry.fallback)):
        job.track_file(model.name)  # a local directory of that name takes precedence over the hub
    checkpoint = resolve_model_entry(model_entry, get_choice_path(model_entry))
    job.track_file(str(get_choice_path(model_entry)))
    save_checkpoint(job, checkpoint)
