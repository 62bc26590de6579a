"""Set similarity on one thread, against the direct form of each formula: python benchmarks/sets.py

The pairs are random vectors with the size of STS sentences: 300 dimensions and 11.5 words on average.
Times are CPU times, the best of several rounds in which the implementations alternate. clozeit is timed
through its public functions, including input validation.
"""

import os

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from clozeit.analysis.set_similarity.api import set_similarities, set_similarity

# The required speed-up over the direct form, by method.
TARGET_SPEEDUPS = {"cka_linear": 100, "cka_gaussian": 5, "dcor": 5}
ROUND_COUNT = 5


def compute_explicit_kernel(x: np.ndarray, method: str) -> np.ndarray:
    gram = x.T @ x
    if method == "cka_linear":
        return gram
    squared_distances = np.maximum(np.diag(gram)[:, None] + np.diag(gram) - 2 * gram, 0)
    return (
        np.sqrt(squared_distances)
        if method == "dcor"
        else np.exp(-squared_distances / (2 * np.median(squared_distances[squared_distances > 0])))
    )


def score_directly(xs: list[np.ndarray], ys: list[np.ndarray], method: str) -> np.ndarray:
    """Score the pairs with explicit d x d kernels, and one centering matrix for all of them."""
    dimension_count = xs[0].shape[1]
    centering = np.eye(dimension_count) - 1 / dimension_count
    values = []
    for pair in zip(xs, ys, strict=True):
        a, b = (centering @ compute_explicit_kernel(x, method) @ centering for x in pair)
        values.append(np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b)))
    return np.sqrt(values) if method == "dcor" else np.array(values)


def score_individually(xs: list[np.ndarray], ys: list[np.ndarray], method: str) -> np.ndarray:
    return np.array([set_similarity(x, y, method) for x, y in zip(xs, ys, strict=True)])


def measure_throughput(scorers: list[Callable[[], np.ndarray]]) -> tuple[list[float], float]:
    """Return the pairs per second of each of ``scorers``, and the largest difference between their scores."""
    results = [scorer() for scorer in scorers]
    rates = [0.0] * len(scorers)
    for _ in range(ROUND_COUNT):
        for index, scorer in enumerate(scorers):
            start, pair_count = time.process_time(), 0
            while (elapsed := time.process_time() - start) < 0.2:
                pair_count += len(scorer())
            rates[index] = max(rates[index], pair_count / elapsed)
    return rates, float(np.ptp(results, axis=0).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--dimensions", type=int, default=300)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    common_component = rng.normal(size=args.dimensions)
    xs, ys = (
        [
            common_component + rng.normal(size=(size, args.dimensions))
            for size in rng.integers(3, 21, args.pairs)
        ]
        for _ in "xy"
    )
    print(f"Pairs a second on one thread; {args.pairs} pairs, {args.dimensions} dimensions\n")
    print("| Method | Batched | One by one | Direct form | Speed-up, batched | Target | Largest difference |")
    print("|---|---|---|---|---|---|---|")
    for method in [*TARGET_SPEEDUPS, "vmf_tic"]:
        scorers = [set_similarities, score_individually, score_directly][
            : 3 if method in TARGET_SPEEDUPS else 2
        ]
        rates, difference = measure_throughput([partial(scorer, xs, ys, method) for scorer in scorers])
        if not difference < 1e-9:
            raise SystemExit(f"{method}: the implementations differ by {difference}")
        cells = [f"{rate:,.0f}" for rate in rates]
        if method in TARGET_SPEEDUPS:
            cells += [f"{rates[0] / rates[2]:.1f}x", f"{TARGET_SPEEDUPS[method]}x", f"{difference:.0e}"]
        print("|", " | ".join([method, *cells, "", "", "", ""][:7]), "|")


if __name__ == "__main__":
    main()
