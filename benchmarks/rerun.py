"""A rerun after adding one pair to the default study, against loading the model with transformers.

    python benchmarks/rerun.py [--against CHECKOUT]

``CHECKOUT`` is another copy of clozeit, whose runs alternate with ours. Each ratio is a median of three.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from ruamel.yaml import YAML
from runs import format_ratios, measure_command, read_step_seconds, run_snakemake

import clozeit
from clozeit.models.checkpoint import find_checkpoint
from clozeit.shipped import shipped

NOUNS = ("neve", "pioggia", "nebbia")  # the added pair is new at each rerun
LOAD_MODEL_SCRIPT = (
    "import sys; from transformers import AutoModelForMaskedLM as M; M.from_pretrained(sys.argv[1])"
)


def add_pair(config, noun):
    pair = {
        "genre": "poetry",
        "noncanonical": f"Lenta scende sui tetti la {noun}.",
        "canonical": f"La {noun} scende lenta sui tetti.",
    }
    return config | {"sentences": [pair]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    args = parser.parse_args()
    # The default config's other keys have their default values, and an older release rejects some of them.
    encoder = YAML(typ="safe").load(shipped("config.yaml"))["semantic_model"]
    config = {"corpus": [str(shipped("data/corpus.csv"))], "semantic_model": encoder}
    checkouts = {"current": None} | ({"baseline": args.against.resolve()} if args.against else {})
    reruns = {name: [] for name in checkouts}
    noop_runs = {name: [] for name in checkouts}
    model_loads = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, checkout in checkouts.items():
            run_snakemake(Path(temporary_directory, name), config, checkout=checkout)
        [model_entry] = clozeit.read_results(Path(temporary_directory, "current/results")).manifest["models"]
        load_command = [
            sys.executable,
            "-c",
            LOAD_MODEL_SCRIPT,
            find_checkpoint(model_entry["name"], model_entry["revision"]).directory,
        ]
        for noun in NOUNS:
            for name, checkout in checkouts.items():
                for usages in (reruns, noop_runs):
                    usage = run_snakemake(
                        Path(temporary_directory, name), add_pair(config, noun), checkout=checkout
                    )
                    usages[name].append(usage)
            model_loads.append(measure_command(load_command, Path(temporary_directory)))
        step_seconds = read_step_seconds(Path(temporary_directory, "current"))

    def extract_seconds(usages):
        return [usage.seconds for usage in usages]

    rerun_seconds = extract_seconds(reruns["current"])
    median_seconds = statistics.median(rerun_seconds)
    peak_gb = max(usage.peak_gb for usage in reruns["current"])
    print(f"{model_entry['name']}: one more pair takes {median_seconds:.1f} s and {peak_gb:.2f} GB")
    load_ratios = format_ratios(rerun_seconds, extract_seconds(model_loads))
    print(f"Over importing transformers and loading the model: {load_ratios}")
    if args.against:
        print(f"Over the other checkout: {format_ratios(rerun_seconds, extract_seconds(reruns['baseline']))}")
        noop_ratios = format_ratios(
            extract_seconds(noop_runs["current"]), extract_seconds(noop_runs["baseline"])
        )
        print(f"The same with nothing changed: {noop_ratios}")
    print("Seconds:", ", ".join(f"{name} {seconds:.1f}" for name, seconds in step_seconds.items()))


if __name__ == "__main__":
    main()
