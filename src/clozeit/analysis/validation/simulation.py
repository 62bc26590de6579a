"""Error rates, coverage and power of the inferential code, on simulated studies with known parameters.

Each simulated study is one value of the ``model`` column. The declared claims determine its genres and
factors. A claim's true value is its contrast in one further study, as large as all the others together.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clozeit.analysis.stats.estimates import MIN_SENTENCES, estimate_proportion
from clozeit.analysis.tables.cells import TableCells, find_level_combinations
from clozeit.analysis.tables.claims import (
    SUPPORTED,
    build_claims_table,
    estimate_claims,
    evaluate_claims,
    resolve_claims,
)
from clozeit.analysis.tables.contrasts import ContrastResult
from clozeit.analysis.tables.regression import build_regression_table
from clozeit.analysis.validation.checks import ValidationCheck, build_check_table
from clozeit.core.threads import MapFunction
from clozeit.schema.contrasts import CLAIM_GENRES, CLAIMS, Claim
from clozeit.schema.keys import DOCUMENT_CLUSTER
from clozeit.schema.measures import PROPORTION_UNIT, SENTENCE_SURPRISAL
from clozeit.schema.records import CANONICAL, NONCANONICAL

DEFAULT_STUDY_COUNT = 1000
SAMPLE_SIZES = ((7, 11), (50, 50))

_STUDIES_PER_BATCH = 250  # limits memory use
_BAND_BOUNDARIES_BITS = (17.0, 20.5)  # about ranks 10,000 and 50,000
_TARGET_COUNTS = np.arange(2, 26)  # of a sentence
_TARGET_COUNT_WEIGHTS = _TARGET_COUNTS**3 * np.exp(-_TARGET_COUNTS / 2)  # a mean of 8, with a long tail
_TARGET_COUNT_PROBABILITIES = _TARGET_COUNT_WEIGHTS / _TARGET_COUNT_WEIGHTS.sum()
_INTRACLASS_CORRELATION = 0.15  # within a sentence, of frequency and of the residual of log surprisal
_MEAN_MISS_SCORE = 0.03


class _AcceptanceRange(NamedTuple):
    description: str  # the value of the ``target`` column
    low: float
    high: float


_FALSE_POSITIVE_RANGE = _AcceptanceRange("at most 0.07", 0.0, 0.07)
_COVERAGE_RANGE = _AcceptanceRange("at least 0.90, at most 0.98", 0.90, 0.98)
_POWER_RANGE = _AcceptanceRange("at least 0.70", 0.70, 1.0)


@dataclass(frozen=True)
class GenreParameters:
    """A population of sentence pairs, in which frequency in bits is normal and surprisal is log-normal.

    Attributes:
        frequency_bits: The mean unigram surprisal.
        frequency_sd: Its standard deviation.
        surprisal_bits: The mean surprisal in non-canonical order.
        surprisal_cv: Its coefficient of variation.
        r_squared: The proportion of the variance in surprisal that frequency explains.
        order_bits: The mean order effect.
        order_pair_sd: Its standard deviation between pairs.
        order_word_sd: Its standard deviation between the words of a pair.
        hit_rate: The proportion of hits in non-canonical order.
        miss_recovery_rate: The proportion of non-canonical misses that are hits in canonical order.
    """

    frequency_bits: float
    frequency_sd: float
    surprisal_bits: float
    surprisal_cv: float
    r_squared: float
    order_bits: float
    order_pair_sd: float
    order_word_sd: float
    hit_rate: float
    miss_recovery_rate: float = 0.15

    @property
    def slope(self) -> float:
        """The least-squares slope of surprisal on frequency."""
        return math.sqrt(self.r_squared) * self.surprisal_bits * self.surprisal_cv / self.frequency_sd

    @property
    def between_pairs_sd(self) -> float:
        """The standard deviation of a pair's mean order effect, including the sampling error of its words."""
        mean_inverse_count = (_TARGET_COUNT_PROBABILITIES / _TARGET_COUNTS).sum()
        return math.sqrt(self.order_pair_sd**2 + self.order_word_sd**2 * mean_inverse_count)


# One element for each of the two genres. Any further genre that a claim names uses the second.
PairCounts = tuple[int, int]
Population = tuple[GenreParameters, GenreParameters]

POETRY = GenreParameters(17.0, 4.5, 16.0, 0.55, 0.50, 2.0, 0.8, 2.0, 0.15)
NEWS = GenreParameters(13.5, 2.5, 6.0, 0.75, 0.10, 0.0, 0.15, 0.6, 0.55)


def _sample_measures(
    genre: GenreParameters, sentence_indices: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Sample columns for the words of ``sentence_indices``: in non-canonical order, then in canonical."""
    sentence_count, word_count = sentence_indices[-1] + 1, len(sentence_indices)

    def sample_clustered_normal() -> np.ndarray:
        intercepts = math.sqrt(_INTRACLASS_CORRELATION) * rng.normal(size=sentence_count)
        residuals = math.sqrt(1 - _INTRACLASS_CORRELATION) * rng.normal(size=word_count)
        return intercepts[sentence_indices] + residuals

    # If log y = b z + noise for a standard normal z, then corr(z, y) = b / (y's coefficient of variation).
    frequency_z = sample_clustered_normal()
    log_slope = math.sqrt(genre.r_squared) * genre.surprisal_cv
    log_variance = math.log1p(genre.surprisal_cv**2)
    noise = math.sqrt(log_variance - log_slope**2) * sample_clustered_normal()
    surprisal = genre.surprisal_bits * np.exp(log_slope * frequency_z + noise - log_variance / 2)
    skewed_z = (rng.gamma(4, size=sentence_count)[sentence_indices] - 4) / 2
    order_effect = genre.order_bits + genre.order_pair_sd * skewed_z
    order_effect += rng.laplace(scale=genre.order_word_sd / math.sqrt(2), size=word_count)
    uniform_samples = rng.random(word_count)
    sentence_hit_rates = rng.beta(8 * genre.hit_rate, 8 * (1 - genre.hit_rate), sentence_count)
    is_hit = uniform_samples < sentence_hit_rates[sentence_indices]
    is_hit = np.concatenate([is_hit, is_hit | (rng.random(word_count) < genre.miss_recovery_rate)])
    frequency_bits = np.tile(genre.frequency_bits + genre.frequency_sd * frequency_z, 2)
    surprisal_bits = np.concatenate([surprisal, surprisal - order_effect])
    return {
        "frequency_surprisal_bits": frequency_bits,
        "surprisal_bits": surprisal_bits,
        "gain_bits": frequency_bits - surprisal_bits,  # vocabulary_bits is 0 in the simulation
        "hit": is_hit,
        "corrected_score": np.where(is_hit, 1.0, rng.normal(_MEAN_MISS_SCORE, 0.2, 2 * word_count)),
        "n_pieces": np.tile(1 + rng.poisson(0.6, word_count), 2),
    }


def _decode_labels(labels: list[str], codes: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.array(labels, dtype=str).take(codes)


def _collect_declared_levels() -> dict[str, list[str]]:
    """Return, for each factor, the levels that any claim names."""
    levels_by_factor = defaultdict(list, genre=list(CLAIM_GENRES))
    for claim in CLAIMS.values():
        for factor, weights in claim.contrast.levels.items():
            known_levels = levels_by_factor[factor]
            known_levels += [str(level) for level in weights if str(level) not in known_levels]
    return levels_by_factor


def simulate_studies(
    population: Population, pair_counts: PairCounts, study_count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Sample, with ``rng``, the words of ``study_count`` studies of ``pair_counts`` from ``population``."""
    levels_by_factor = _collect_declared_levels()
    genre_tables = []
    first_sentence_id = 0
    for genre_index, genre_name in enumerate(levels_by_factor["genre"]):
        genre, pair_count = population[min(genre_index, 1)], pair_counts[min(genre_index, 1)]
        target_counts = rng.choice(_TARGET_COUNTS, study_count * pair_count, p=_TARGET_COUNT_PROBABILITIES)
        sentence_indices = np.repeat(np.arange(len(target_counts)), target_counts)
        word_count = len(sentence_indices)
        study_indices, pair_indices = np.divmod(np.tile(sentence_indices, 2), pair_count)
        target_indices = np.tile(np.arange(word_count), 2)
        columns = {
            "model": _decode_labels([str(index) for index in range(study_count)], study_indices),
            "sentence_id": first_sentence_id + pair_indices,
            "genre": genre_name,
            "order": _decode_labels([NONCANONICAL, CANONICAL], np.repeat([0, 1], word_count)),
            "target_id": target_indices,
            "start": target_indices,
            "paired": True,
            "log_rank": math.nan,
            SENTENCE_SURPRISAL: math.nan,
            DOCUMENT_CLUSTER: None,  # the sentences are independent, and no lemma is repeated
            "lemma": target_indices * len(levels_by_factor["genre"]) + genre_index,
            **_sample_measures(genre, sentence_indices, rng),
        }
        band_codes = np.digitize(columns["frequency_surprisal_bits"], _BAND_BOUNDARIES_BITS)
        columns["band"] = _decode_labels(["HIGH", "LOW", "VERY_LOW"], band_codes)
        for factor, level_names in levels_by_factor.items():
            if factor not in columns:  # its levels are assigned to the targets at random
                level_codes = rng.integers(len(level_names), size=word_count)
                columns[factor] = _decode_labels(level_names, level_codes[target_indices])
        genre_tables.append(pd.DataFrame(columns))
        first_sentence_id += pair_count
    return pd.concat(genre_tables, ignore_index=True)


def _simulate_batches(
    population: Population, pair_counts: PairCounts, study_count: int, rng: np.random.Generator
) -> Iterator[pd.DataFrame]:
    for start in range(0, study_count, _STUDIES_PER_BATCH):
        yield simulate_studies(population, pair_counts, min(_STUDIES_PER_BATCH, study_count - start), rng)


def _build_simulated_claims(words: pd.DataFrame) -> dict[str, Claim]:
    """Return every declared claim. A measure that is absent or constant is replaced by one of its unit."""
    testable_names = build_claims_table(words, CLAIM_GENRES).dropna(subset="p_value")["claim"]
    simulated_claims = dict(CLAIMS)
    for name in CLAIMS.keys() - set(testable_names):
        contrast = CLAIMS[name].contrast
        substitute = "hit" if contrast.unit == PROPORTION_UNIT else "surprisal_bits"
        simulated_claims[name] = replace(CLAIMS[name], contrast=replace(contrast, measure=substitute))
    return resolve_claims(simulated_claims, words, CLAIM_GENRES)


def _estimate_statistics(words: pd.DataFrame) -> pd.DataFrame:
    """Return the confidence intervals of two ratios and of the regression terms, labeled by ``statistic``."""
    cells = TableCells(words, find_level_combinations(words, ["model", "genre"]))
    is_noncanonical = words["order"] == NONCANONICAL
    is_hit = words["hit"]
    ratios = {
        "hit rate": cells.build_table(
            **cells.summarize_proportions("ratio", is_hit.astype(float).where(is_noncanonical))
        ),
        "canonicity": cells.build_table(
            **cells.summarize_odds("ratio", is_hit & is_noncanonical, is_hit & ~is_noncanonical)
        ),
    }
    tables = [table.assign(statistic=f"{name}, " + table["genre"]) for name, table in ratios.items()]
    return pd.concat(
        [*tables, build_regression_table(words, CLAIM_GENRES).rename(columns={"term": "statistic"})]
    )


def _compute_true_statistics() -> dict[str, float]:
    """Return the closed-form values of the statistics of ``_estimate_statistics``."""
    values = {
        "frequency_surprisal_bits": NEWS.slope,
        "frequency_surprisal_bits:genre[poetry]": POETRY.slope - NEWS.slope,
        "order[noncanonical]": NEWS.order_bits,
        "genre[poetry]:order[noncanonical]": POETRY.order_bits - NEWS.order_bits,
        "n_pieces": 0.0,
    }
    for name, genre in zip(CLAIM_GENRES, (POETRY, NEWS), strict=True):
        values[f"hit rate, {name}"] = genre.hit_rate
        recovered_rate = (1 - genre.hit_rate) * genre.miss_recovery_rate
        values[f"canonicity, {name}"] = genre.hit_rate / (genre.hit_rate + recovered_rate)
    return values


def _check_rate(
    name: str, dataset: str, outcomes: list[bool], acceptance: _AcceptanceRange
) -> ValidationCheck:
    """Compare the rate of ``outcomes``, one for each independent study, with ``acceptance``."""
    estimate = estimate_proportion(sum(outcomes), len(outcomes))
    is_met = acceptance.low <= estimate[0] <= acceptance.high
    return ValidationCheck(name, dataset, len(outcomes), *estimate, target=acceptance.description, met=is_met)


def _check_coverage(statistic: str, dataset: str, intervals: ArrayLike, true_value: float) -> ValidationCheck:
    is_covered = [low <= true_value <= high for low, high in np.asarray(intervals)]
    name = f"Interval covers the planted value: {statistic}"
    return _check_rate(name, dataset, is_covered, _COVERAGE_RANGE)


def _check_claim(
    name: str,
    true_value: float,
    dataset: str,
    studies: list[dict[str, ContrastResult]],
    simulated_claims: Mapping[str, Claim],
) -> Iterator[ValidationCheck]:
    """Yield the false-positive rates and the coverage of the claim ``name``.

    All its estimates are shifted so that the true value lies on the boundary of the null hypothesis.
    """
    margin = simulated_claims[name].margin
    simulated_measure = simulated_claims[name].contrast.measure
    if simulated_measure != CLAIMS[name].contrast.measure:
        dataset += f", with {simulated_measure} for {CLAIMS[name].contrast.measure}"
    studies = [study for study in studies if min(study[name].item_counts.values()) >= MIN_SENTENCES]
    for boundary in (margin, -margin) if margin else (0.0,):
        corrected, uncorrected = [], []
        for study in studies:
            shifted = replace(study[name].estimate, value=study[name].estimate.value - true_value + boundary)
            results = evaluate_claims(
                study | {name: replace(study[name], estimate=shifted)}, simulated_claims
            )
            corrected.append(any(result.claim == name and result.verdict == SUPPORTED for result in results))
            # Holm's correction can only lower the rate, so the uncorrected rate is the worst case.
            low, high = shifted.compute_interval()
            uncorrected.append(-margin < low and high < margin if margin else low > 0)
        label = f"{name} at {boundary:+g}" if margin else name
        for check_name, outcomes in (
            (f"Just false, yet supported: {label}", corrected),
            (f"Just false, yet supported before correction: {label}", uncorrected),
        ):
            yield _check_rate(check_name, dataset, outcomes, _FALSE_POSITIVE_RANGE)
    yield _check_coverage(
        name, dataset, [study[name].estimate.compute_interval() for study in studies], true_value
    )


def _analyze_batch(
    words: pd.DataFrame, claims: Mapping[str, Claim]
) -> tuple[list[dict[str, ContrastResult]], pd.DataFrame]:
    """Return the results of ``claims`` in each study of ``words``, and the studies' other statistics."""
    results_by_study = estimate_claims(words, list(words["model"].unique()), claims)
    return list(results_by_study.values()), _estimate_statistics(words)


def _check_sample_size(
    pair_counts: PairCounts, study_count: int, rng: np.random.Generator, map_function: MapFunction
) -> Iterator[ValidationCheck]:
    population = (POETRY, NEWS)
    dataset = f"simulated studies of {pair_counts[0]} + {pair_counts[1]} pairs"
    simulated_claims = _build_simulated_claims(simulate_studies(population, (200, 200), 1, rng))
    pooled_counts = (pair_counts[0] * study_count, pair_counts[1] * study_count)
    reference = estimate_claims(simulate_studies(population, pooled_counts, 1, rng), ["0"], simulated_claims)[
        "0"
    ]
    studies: list[dict[str, ContrastResult]] = []
    statistic_tables = []
    batches = _simulate_batches(population, pair_counts, study_count, rng)
    for batch_studies, statistics in map_function(partial(_analyze_batch, claims=simulated_claims), batches):
        studies += batch_studies
        statistic_tables.append(statistics)
    for name in simulated_claims:
        yield from _check_claim(name, reference[name].estimate.value, dataset, studies, simulated_claims)
    intervals = pd.concat(statistic_tables).set_index("statistic")[["ci_low", "ci_high"]]
    for statistic, true_value in _compute_true_statistics().items():
        yield _check_coverage(statistic, dataset, intervals.loc[[statistic]], true_value)


def _check_power(
    study_count: int, rng: np.random.Generator, map_function: MapFunction
) -> Iterator[ValidationCheck]:
    poetry = replace(POETRY, order_bits=POETRY.between_pairs_sd / 2)
    scenarios = {"the other claims true": NEWS, "the genres otherwise alike": replace(poetry, order_bits=0.0)}
    for scenario, news in scenarios.items():
        batches = _simulate_batches((poetry, news), (50, 50), study_count, rng)
        results = pd.concat(map_function(partial(build_claims_table, compare=CLAIM_GENRES), batches))
        is_supported = results.query("claim == 'order_poetry'")["verdict"] == SUPPORTED
        name = f"Order effect of half a standard deviation supported, {scenario}"
        yield _check_rate(name, "simulated studies of 50 + 50 pairs", list(is_supported), _POWER_RANGE)


def run_simulation(
    seed: int, study_count: int = DEFAULT_STUDY_COUNT, map_function: MapFunction = map
) -> pd.DataFrame:
    """Return false-positive rates, coverage and power over ``study_count`` studies drawn with ``seed``.

    ``map_function`` may distribute the analysis among processes, which affects no result.
    """
    rng = np.random.default_rng(seed)
    rows = [
        row
        for pair_counts in SAMPLE_SIZES
        for row in _check_sample_size(pair_counts, study_count, rng, map_function)
    ]
    return build_check_table([*rows, *_check_power(study_count, rng, map_function)])
