"""Tests of behavioral data, on simulated reading times: python benchmarks/people.py errors|power|scale

errors  The false-positive rate at p < 0.05, against that of a by-item t-test.
power   The power, against that of lme4's model with all random slopes and |t| > 1.96. It requires R.
scale   CPU time and memory for 50,000 and 500,000 rows, in `clozeit check` and in a whole run.

Thirty participants (SD 80 ms) read 24 items (SD 40 ms), with a residual SD of 100 ms. In the
within-participant designs, the random slope by participant has an SD of 40 ms.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

import argparse
import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from clozeit.analysis.tables.human_effects import build_human_contrasts_table
from clozeit.config.schema import XLMR
from clozeit.schema.contrasts import Factor

ROOT = Path(__file__).resolve().parents[1]
PARTICIPANT_COUNT = 30
ITEM_COUNT = 24
EFFECT_MS_BY_DESIGN = {"two groups": 70, "all read all": 21, "Latin square": 24}  # for about 60% power
FACTOR = Factor("condition", ("a", "b"), within=True)
LME4_SCRIPT = """
runs <- read.csv(commandArgs(TRUE)[1])
formula <- as.formula(commandArgs(TRUE)[2])
t <- sapply(split(runs, runs$run), function(rows) coef(summary(lme4::lmer(formula, rows)))[2, 3])
cat(mean(abs(t) > 1.96))
"""


def simulate_reading_times(
    design: str, missing_rate: float, effect: float, rng: np.random.Generator
) -> pd.DataFrame:
    participant, item, level = (indices.ravel() for indices in np.indices((PARTICIPANT_COUNT, ITEM_COUNT, 2)))
    slopes = effect + rng.normal(0, 0 if design == "two groups" else 40, PARTICIPANT_COUNT)
    times = 400 + rng.normal(0, 80, PARTICIPANT_COUNT)[participant] + rng.normal(0, 40, ITEM_COUNT)[item]
    times += (level - 0.5) * slopes[participant] + rng.normal(0, 100, len(level))
    assigned_level = {
        "two groups": participant % 2,
        "all read all": level,
        "Latin square": (participant + item) % 2,
    }[design]
    rows = pd.DataFrame({"participant": participant.astype(str), "item": item, "human_value": times})
    rows = rows.assign(condition=np.array(FACTOR.levels)[level], slope=level - 0.5)
    rows = rows.assign(region="sentence", human_measure="ms", human_level="sentence")
    rows = rows.assign(document_cluster=None, lemma=None)
    return rows[(assigned_level == level) & (rng.random(len(level)) >= missing_rate)]


def is_significant(rows: pd.DataFrame) -> bool:
    return bool(build_human_contrasts_table(rows, [FACTOR])["p_value"].item() < 0.05)


def print_false_positive_rates(run_count: int) -> None:
    for seed, (design, missing_rate) in enumerate(product(EFFECT_MS_BY_DESIGN, (0, 0.1))):
        rng = np.random.default_rng(seed)
        rejections, by_item_rejections = 0, 0
        for _ in range(run_count):
            rows = simulate_reading_times(design, missing_rate, 0, rng)
            means = rows.groupby(["item", "condition"])["human_value"].mean().unstack()
            rejections += is_significant(rows)
            by_item_rejections += ttest_rel(means["a"], means["b"]).pvalue < 0.05
        print(
            f"{design}, {missing_rate:.0%} missing: {rejections / run_count:.1%}; "
            f"by items {by_item_rejections / run_count:.1%}",
            flush=True,
        )


def print_power(run_count: int, directory: Path) -> None:
    for seed, (design, missing_rate) in enumerate(product(EFFECT_MS_BY_DESIGN, (0, 0.1))):
        rng = np.random.default_rng(seed)
        data = [
            simulate_reading_times(design, missing_rate, EFFECT_MS_BY_DESIGN[design], rng).assign(run=run)
            for run in range(run_count)
        ]
        pd.concat(data).to_csv(directory / "runs.csv")
        participant_terms = "1" if design == "two groups" else "slope"
        formula = f"human_value ~ slope + ({participant_terms} | participant) + (slope | item)"
        command = ["Rscript", "-e", LME4_SCRIPT, str(directory / "runs.csv"), formula]
        lme4_power = float(subprocess.run(command, capture_output=True, check=True).stdout)
        power = np.mean(list(map(is_significant, data)))
        print(f"{design}, {missing_rate:.0%} missing: {power:.0%}; lme4 {lme4_power:.0%}", flush=True)


def benchmark_scaling(model: str, directory: Path) -> None:
    """Simulate participants who each read half of the example's 48 sentences, word by word."""
    corpus = ROOT / "data/objects.csv"
    design = {"item": "item", "factors": {"structure": ["SVO", "OVS"], "noun": ["frequent", "rare"]}}
    config = {"models": [model], "corpus": str(corpus), "marks": True, "design": design}
    run_command = [sys.executable, "-m", "snakemake", "--cores", "1", "--snakefile", str(ROOT / "Snakefile")]
    (directory / "config.yaml").write_text(json.dumps(config))
    measure_cpu_and_memory(run_command, directory)
    texts = pd.read_csv(directory / "results/sentences.csv")
    tokens = (
        texts[["sentence_id"]]
        .assign(word=texts["text"].str.split(), sentence_index=texts.index)
        .explode("word")
    )
    tokens["token"] = tokens.groupby("sentence_id").cumcount() + 1
    human = {"words": {"path": "times.csv", "measures": ["ms"]}}
    (directory / "config.yaml").write_text(json.dumps(config | {"human": human}))
    rng, baseline_seconds = np.random.default_rng(0), {}
    for size in (50_000, 500_000):
        participants = pd.DataFrame({"participant": range(3 * size // len(tokens))})
        rows = participants.merge(tokens, how="cross")
        rows = rows.query("(participant + sentence_index // 4 + sentence_index % 4 // 2) % 2 == 0")[:size]
        rows = rows.assign(ms=rng.lognormal(5.8, 0.3, size).round(1))
        rows.drop(columns="sentence_index").to_csv(directory / "times.csv", index=False)
        for name, command in {
            "check": [sys.executable, "-m", "clozeit", "check"],
            "run": run_command,
        }.items():
            seconds, megabytes = measure_cpu_and_memory(command, directory)
            ratio = seconds / baseline_seconds.setdefault(name, seconds)
            print(
                f"{size:,} rows, {name}: {seconds:.1f} s ({ratio:.1f} times), {megabytes:.0f} MB", flush=True
            )


def measure_cpu_and_memory(command: list[str], directory: Path) -> tuple[float, float]:
    """Return the CPU seconds of all processes of ``command``, and the peak megabytes of the largest."""
    with (directory / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=directory, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((directory / "output.txt").read_text())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=["errors", "power", "scale"])
    parser.add_argument("--runs", type=int, help="of each design; 1,000 for errors and 100 for power")
    parser.add_argument("--model", default=XLMR, help="for scale")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        if arguments.benchmark == "errors":
            print_false_positive_rates(arguments.runs or 1000)
        elif arguments.benchmark == "power":
            print_power(arguments.runs or 100, Path(temporary_directory))
        else:
            benchmark_scaling(arguments.model, Path(temporary_directory))
