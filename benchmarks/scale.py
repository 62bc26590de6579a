"""Time and memory of every step but prediction, by study size.

    python benchmarks/scale.py [SIZE...] [--against CHECKOUT] [--seed N] [--config '{"semantic_model": null}']

The sentences are the bundled ones with their longer words resampled from wordfreq, and every tenth is a pair.
The model is a one-layer BERT with random weights, so that prediction takes minutes instead of a day.
The sentence encoder is the shipped one, and each run starts with none of its vectors cached.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from ruamel.yaml import YAML
from runs import ResourceUsage, build_environment, format_ratios, read_step_seconds, run_snakemake
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig, BertForMaskedLM
from wordfreq import get_frequency_dict

from clozeit.shipped import shipped


def replace_words(text: str, replacements: dict[str, str]) -> str:
    return re.sub(r"\w{5,}", lambda match: replacements.get(match[0].lower(), match[0]), text).capitalize()


def generate_sentences(count: int, seed: int) -> pd.DataFrame:
    rng = random.Random(seed)
    frequencies = {
        word: frequency
        for word, frequency in get_frequency_dict("it").items()
        if word.isalpha() and len(word) > 4
    }
    sampled_words = iter(rng.choices(list(frequencies), list(frequencies.values()), k=count * 15))
    templates = pd.read_csv(shipped("data/corpus.csv")).sample(count, replace=True, random_state=seed)
    rows = []
    for number, row in enumerate(templates.itertuples()):
        replacements = {
            word: next(sampled_words)
            for word in re.findall(r"\w{5,}", f"{row.noncanonical} {row.canonical}".lower())[:15]
        }
        noncanonical = replace_words(row.noncanonical, replacements)
        canonical = replace_words(row.canonical, replacements)
        texts = (
            {"text": noncanonical} if number % 10 else {"noncanonical": noncanonical, "canonical": canonical}
        )
        rows.append({"id": f"s{number}", "genre": row.genre, "construction": row.construction, **texts})
    return pd.DataFrame(rows)


def make_model(directory: Path, texts: list[str]) -> None:
    tokenizer = BertWordPieceTokenizer(lowercase=False)
    tokenizer.train_from_iterator(texts, vocab_size=16_000, show_progress=False)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = BertConfig(vocab_size=tokenizer.get_vocab_size(), initializer_range=0.5, **shape)
    BertForMaskedLM(config).save_pretrained(directory)
    tokenizer.save_model(str(directory))
    (directory / "tokenizer_config.json").write_text('{"do_lower_case": false}')


def benchmark_without_prediction(directory: Path, config: dict[str, Any], checkout: Path) -> ResourceUsage:
    """Run the study; print and return the seconds of the steps that do not predict, and the peak memory."""
    usage = run_snakemake(directory, config, checkout=checkout)
    step_seconds = {
        name: seconds
        for name, seconds in read_step_seconds(directory).items()
        if name not in ("model", "encoder", "predict", "lexicons")
    }
    target_count = pd.read_csv(directory / "results/tables/predicted_words.csv").masked.sum()
    total_seconds = sum(step_seconds.values())
    print(
        f"  {checkout}: {target_count} targets, {total_seconds:.0f} s, "
        f"all processes at most {usage.peak_gb:.2f} GB"
    )
    step_labels = (f"{name} {seconds:.0f} s" for name, seconds in step_seconds.items())
    print(f"    {', '.join(step_labels)}", flush=True)
    shutil.rmtree(directory)
    return usage._replace(seconds=total_seconds)


def print_ratios(label: str, numerators: list[ResourceUsage], denominators: list[ResourceUsage]) -> None:
    time_ratios, memory_ratios = (
        format_ratios(*([getattr(usage, field) for usage in usages] for usages in (numerators, denominators)))
        for field in ("seconds", "peak_gb")
    )
    print(f"{label}: time {time_ratios}, peak memory {memory_ratios}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", type=int, default=[5_000, 50_000], help="numbers of sentences")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="another clozeit to compare with")
    parser.add_argument("--runs", type=int, default=1, help="the number of runs behind each median")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives other sentences")
    parser.add_argument("--config", type=json.loads, default={}, help="""as in '{"targets": "all"}'""")
    args = parser.parse_args()
    current, *baselines = checkouts = [path.resolve() for path in (shipped("."), args.against) if path]
    corpus = generate_sentences(max(args.sizes), args.seed)
    usages: dict[tuple[int, Path], list[ResourceUsage]] = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        make_model(
            Path(temporary_directory, "model"),
            [*corpus.text.dropna(), *corpus.noncanonical.dropna(), *corpus.canonical.dropna()],
        )
        corpus_path = Path(temporary_directory, "corpus.csv")
        config = {
            "models": [f"{temporary_directory}/model"],
            "corpus": [str(corpus_path)],
            "semantic_model": YAML(typ="safe").load(shipped("config.yaml"))["semantic_model"],
        } | args.config
        corpus[:10].to_csv(corpus_path, index=False)
        Path(temporary_directory, "config.yaml").write_text(json.dumps(config))
        for checkout in checkouts:  # the lexicons are compiled once, into the user's cache
            command = [sys.executable, "-m", "snakemake", "download", "-c4", "-s", checkout / "Snakefile"]
            subprocess.run(
                command,
                cwd=temporary_directory,
                env=build_environment(checkout),
                check=True,
                capture_output=True,
            )
            shutil.rmtree(Path(temporary_directory, ".clozeit"))
        for size in args.sizes:
            print(f"{size} sentences, outside prediction", flush=True)
            corpus[:size].to_csv(corpus_path, index=False)
            for checkout in checkouts * args.runs:
                usage = benchmark_without_prediction(Path(temporary_directory, "study"), config, checkout)
                usages.setdefault((size, checkout), []).append(usage)
            for baseline in baselines:
                print_ratios("  Ours over theirs", usages[size, current], usages[size, baseline])
    min_size, max_size = min(args.sizes), max(args.sizes)
    if min_size < max_size:
        print_ratios(
            f"Ours, {max_size} over {min_size}", usages[max_size, current], usages[min_size, current]
        )


if __name__ == "__main__":
    main()
