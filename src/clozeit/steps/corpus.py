"""The step that validates every input file."""

import pickle

from pydantic import TypeAdapter

from clozeit.config.schema import FrequencyConfig
from clozeit.config.sources import FileSource
from clozeit.config.yaml_document import YamlNode
from clozeit.core.diagnostics import Diagnostic
from clozeit.corpus.loader import read_inputs
from clozeit.corpus.raw_records import DiagnosticCollector
from clozeit.schema.records import SentenceWarning
from clozeit.steps.job import Job


def run_step(job: Job) -> None:
    """Pickle the sentences, the design and the frequency list to the output of ``job``."""
    settings = job.settings
    frequency = FrequencyConfig(
        list=job.get_parameter("frequency.list"), unit=job.get_parameter("frequency.unit")
    )
    reorder_sources = [corpus_entry.reorder for corpus_entry in settings.corpus]
    for source in (*settings.corpus, *reorder_sources, frequency.list, settings.analyses):
        if isinstance(source, FileSource) and source.path:
            job.track_file(source.path)
    sentences = TypeAdapter(tuple[YamlNode, ...]).validate_python(job.get_parameter("sentences"))
    warnings = TypeAdapter(list[Diagnostic]).validate_python(job.get_parameter("config.warnings"))
    collector = DiagnosticCollector(warnings=[SentenceWarning("", warning) for warning in warnings])
    inputs = read_inputs(settings, frequency, sentences, job.get_parameter("config"), collector)
    for name, value in inputs._asdict().items():
        (job.output_directory / f"{name}.pickle").write_bytes(pickle.dumps(value))
