"""A run's plan: every parameter that a step may read, by name. Steps have no other source of settings."""

import math
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from clozeit import __version__
from clozeit.config.loader import Config
from clozeit.config.schema import Settings
from clozeit.config.sources import CorpusEntry
from clozeit.core.artifact_cache import compute_code_digest, get_library_versions
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.files import compute_sha256, resolve_local_path
from clozeit.shipped import shipped

SENTENCES_PER_SHARD = 1000

Plan = dict[str, Any]


def build_plan(config: Config) -> Plan:
    """Return the plan for ``config``: each config key, the versions and each step's code digest.

    Dotted names such as ``frequency.list`` let a step depend on part of a key.
    """
    settings: Plan = config.settings.model_dump(mode="json") | {"shards": count_shards(config.settings)}
    step_names = (path.stem for path in Path(__file__).parents[1].glob("steps/[a-z]*.py"))
    return {
        **settings,
        **{f"models.{index}": config_entry for index, config_entry in enumerate(settings["models"])},
        "frequency.list": settings["frequency"]["list"],
        "frequency.unit": settings["frequency"]["unit"],
        "human.files": config.settings.human.list_paths() if config.settings.human else [],
        "sentences": [asdict(node) for node in config.sentences],
        "config": config.get_location().file,
        "config.warnings": TypeAdapter(tuple[Diagnostic, ...]).dump_python(config.warnings, mode="json"),
        "versions": {"clozeit": __version__, "snakemake": version("snakemake")} | get_library_versions(),
        "shipped": compute_sha256(shipped("data/published.csv")),
        **{f"code.{step}": compute_code_digest(f"clozeit.steps.{step}") for step in step_names},
    }


def count_shards(settings: Settings) -> int:
    """Return the shard count for ``settings``, which affects no result.

    It is estimated from the file sizes, so that a dry run shows every job.
    """
    if settings.shards != "auto":
        return settings.shards
    return max(1, math.ceil(sum(map(_estimate_sentence_count, settings.corpus)) / SENTENCES_PER_SHARD))


def _estimate_sentence_count(config_entry: CorpusEntry) -> float:
    if config_entry.sample:
        return config_entry.sample
    if config_entry.path is None:
        return SENTENCES_PER_SHARD
    path = resolve_local_path(config_entry.path)
    bytes_per_sentence = 1500 if path.suffix.lower() == ".conllu" else 150
    return path.stat().st_size / bytes_per_sentence if path.is_file() else 0
