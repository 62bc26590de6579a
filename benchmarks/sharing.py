"""One prediction process against two concurrent ones, with passive and with spinning OpenMP threads.

    python benchmarks/sharing.py [CORPUS.csv] [--model NAME] [--rounds N]

Each process uses every core, and only prediction is timed. The exit status is 1 if two processes take over
2.3 times as long as one, or if passive threads make one process over 1.05 times as slow as spinning threads.
"""

import argparse
import csv
import multiprocessing
import os
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

MAX_CONCURRENT_SLOWDOWN = 2.3
MAX_PASSIVE_SLOWDOWN = 1.05


def time_prediction(model_name, words, is_spinning, barrier):
    import clozeit
    from clozeit.core.threads import set_passive_wait_policy

    if not is_spinning:
        set_passive_wait_policy()
    model = clozeit.load_model(model_name, device="cpu")
    model.predict(words[:8])
    barrier.wait()
    start = time.perf_counter()
    model.predict(words)
    return time.perf_counter() - start


def time_concurrent_predictions(process_count, *arguments):
    """Return the seconds of the slowest of ``process_count`` predictions, which start simultaneously."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(process_count, context) as pool:
        barrier = manager.Barrier(process_count, timeout=600)
        futures = [pool.submit(time_prediction, *arguments, barrier) for _ in range(process_count)]
        return max(future.result() for future in futures)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, nargs="?", default=Path(__file__).parents[1] / "data/corpus.csv")
    parser.add_argument("--model", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with args.corpus.open(encoding="utf-8-sig", newline="") as file:
        texts = [
            row.get(key) or ""
            for row in csv.DictReader(file)
            for key in ("noncanonical", "canonical", "text")
        ]
    words = [(text, *word.span()) for text in texts for word in re.finditer(r"[^\W\d_]{4,}", text)]

    os.environ.pop("OMP_WAIT_POLICY", None)
    os.environ["TQDM_DISABLE"] = "1"
    runs = {(is_spinning, process_count): [] for is_spinning in (False, True) for process_count in (1, 2)}
    for _ in range(args.rounds):  # interleaved, so that drift in CPU speed affects all cases equally
        for (is_spinning, process_count), times in runs.items():
            times.append(time_concurrent_predictions(process_count, args.model, words, is_spinning))
    median = {case: statistics.median(times) for case, times in runs.items()}

    print(f"{args.model}, {len(words)} words; seconds, the median of {args.rounds} and the range")
    for (is_spinning, process_count), times in runs.items():
        policy = "Spinning" if is_spinning else "Passive"
        case = f"{policy}, {'two at once' if process_count == 2 else 'one alone'}"
        print(f"{case:22} {median[is_spinning, process_count]:6.2f}  ({min(times):.2f} to {max(times):.2f})")
    concurrent_slowdown = median[False, 2] / median[False, 1]
    spinning_slowdown = median[True, 2] / median[True, 1]
    passive_slowdown = median[False, 1] / median[True, 1]
    print(f"Two at once / one alone: {concurrent_slowdown:.2f} (spinning: {spinning_slowdown:.2f})")
    print(f"One alone, passive / spinning: {passive_slowdown:.2f}")
    return int(concurrent_slowdown > MAX_CONCURRENT_SLOWDOWN or passive_slowdown > MAX_PASSIVE_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(main())
