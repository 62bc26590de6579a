"""The step graph: the one table from which the rules and in-process runs take each step's inputs."""

from collections.abc import Iterable

from clozeit.config.schema import Settings

# Maps a step's output directory, relative to the work directory, to those of its inputs.
StepGraph = dict[str, list[str]]


def build_step_graph(settings: Settings, shard_count: int) -> StepGraph:
    """Return every step that a study with ``settings`` and ``shard_count`` can run, in topological order."""
    model_indices = range(len(settings.models))
    models = [f"model/{index}" for index in model_indices]
    scores = [f"score/{index}" for index in model_indices]
    shards = [[f"predict/{index}/{shard}" for shard in range(shard_count)] for index in model_indices]
    predictions = [shard for model_shards in shards for shard in model_shards]
    encoder = ["encoder"] if settings.semantic_model else []
    human_sheets = ["human_sheets"] if settings.human else []
    human = ["human"] if settings.human else []
    # A custom frequency list may fail to cover the targets, which must stop the run before the predictions.
    coverage_check = [] if settings.frequency.list == "wordfreq" else ["frequency"]
    results = [*scores, "tables", "statistics", *human, "frequency", "annotate"]

    return {
        "corpus": [],
        "human_sheets": ["corpus"],
        "lexicons": [],
        **{model: [] for model in models},
        "encoder": [],
        "annotate": ["corpus", "lexicons"],
        "frequency": ["corpus", "annotate"],
        **{
            shard: ["annotate", *coverage_check, models[index]]
            for index in model_indices
            for shard in shards[index]
        },
        **{
            scores[index]: ["corpus", "annotate", "frequency", "lexicons", *encoder, *models, *shards[index]]
            for index in model_indices
        },
        "human": ["corpus", "annotate", "human_sheets", *encoder, *models, *scores],
        "tables": ["corpus", "annotate", "frequency", *encoder, *human_sheets, *models, *scores],
        "statistics": ["corpus", "frequency", *scores],
        "export": ["corpus", *results],
        "report": ["corpus", *results],
        "publish": [*predictions, *scores, "tables", "export", "report"],
        # Auxiliary targets. The step publish-NAME writes the subdirectory NAME of the results.
        "package": ["publish", "annotate", *human_sheets],
        "cloze_lists": ["corpus", "annotate"],
        "publish-questionnaire": ["cloze_lists"],
        "sentence_lists": ["corpus"],
        "publish-lists": ["sentence_lists"],
        "datasets-people": [],
        "people_tables": ["datasets-people", "lexicons", *encoder, *models],
        "publish-people": ["people_tables"],
        "datasets-validation": [],
        "validation": ["datasets-validation", "lexicons", *encoder],
        "publish-validation": ["validation"],
        "datasets-sts": [],
        "sts_tables": ["datasets-sts", *models],
        "publish-sts": ["sts_tables"],
        "datasets-verify": models,
        "verification": ["datasets-verify", *models],
        "publish-verify": ["verification"],
        "verdict": ["verification", "publish-verify"],
        # Targets that only request their inputs and run no step.
        "download": ["corpus", "lexicons", *encoder, *models],
        "predictions": predictions,
    }


def list_required_steps(graph: StepGraph, targets: Iterable[str]) -> list[str]:
    """Return ``targets`` and their transitive inputs in ``graph``, in topological order."""
    required: set[str] = set()
    pending = list(targets)
    while pending:
        step = pending.pop()
        if step not in required:
            required.add(step)
            pending += graph[step]
    return [step for step in graph if step in required]
