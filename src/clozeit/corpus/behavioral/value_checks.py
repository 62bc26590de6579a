"""The validation of one measure's values, over all its files."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from clozeit.config.human import MeasureSheetConfig
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.schema.scales import is_duration_measure

MAX_SCALE_POINT = 10
_MISSING_CODES = (99, 999, 9999, 99999)
_MAX_OUTLIER_FRACTION = 0.05
_FENCE_IQR_MULTIPLE = 20
_FENCE_MEDIAN_MULTIPLE = 10
_GAP_RATIO = 3
_MIN_VALUES_FOR_GAP = 10
_MIN_TIME_RATIO = 1 / 200  # to the median; a time in seconds among milliseconds is 1 / 1000
# The minimum median at which a measure is inferred to be in milliseconds. It is higher for sentences, whose
# ratings may range from 0 to 100.
_MIN_MEDIAN_MS = {"words": 50, "sentences": 200}


class RangeExclusion(NamedTuple):
    """The number of values of a measure that its valid range excludes."""

    measure: str
    low: float
    high: float
    excluded_count: int
    total_count: int


def apply_valid_range(
    values: pd.Series, measure: str, low: float, high: float
) -> tuple[pd.Series, RangeExclusion]:
    """Return the ``values`` of ``measure`` with infinity outside ``low`` to ``high``, and the counts."""
    is_excluded = values.notna() & ~values.between(low, high)
    is_nonzero = values.notna() & (values != 0)
    if not values.between(low, high).any() or 2 * (is_excluded & is_nonzero).sum() > is_nonzero.sum():
        raise ClozeitError(
            Diagnostic(
                f"valid_range [{low:g}, {high:g}] excludes most values of {measure}, whose median is "
                f"{values.median():g}",
                hint=f"give each measure a range in its own unit, as in valid_range: {{{measure}: [LOW, "
                "HIGH]}",
                location=values.index[0],
            )
        )
    exclusion = RangeExclusion(measure, low, high, int(is_excluded.sum()), int(values.count()))
    return values.mask(is_excluded, math.inf), exclusion


def check_measure_values(
    values: pd.Series, measure: str, kind: str, source: MeasureSheetConfig, are_means: bool
) -> None:
    """Raise if ``values``, indexed by location, include a missing-data code, a skip's 0 or an outlier.

    ``kind`` is ``words`` or ``sentences``. ``are_means`` says that no row names a participant.
    ``measure`` is the name of the column, and ``source`` is its entry in the config.
    """
    values = values[np.isfinite(values)]
    are_codes_real = source.missing == []
    if (code := _find_missing_code(values)) is not None:
        if not are_codes_real:
            raise ClozeitError(
                Diagnostic(
                    f"{measure} is {code:g}, unlike the other values",
                    hint=f"if that means no data, write missing: [{code:g}] in the file's entry; if it "
                    "is real, missing: []",
                ).with_locations(values.index[values == code])
            )
        values = values[values != code]
    is_time = _is_time(values, measure, kind)
    is_outlier = _find_outliers(values.to_numpy(), is_time, kind)
    is_zero = (values == 0).to_numpy() & is_time
    inliers = values[~is_outlier & ~is_zero]
    if is_zero.any() and not are_codes_real and not (are_means and _is_continuous_to_zero(inliers)):
        raise ClozeitError(
            Diagnostic(
                f"{measure} is 0 in {is_zero.sum():,} of {len(values):,} rows, which would be "
                "averaged as a time",
                hint="if 0 means a skipped word or no response, write "
                f"{_suggest_range(measure, inliers, values[is_outlier], is_time)} in the file's "
                "entry. If it is a real time, as in a second pass, start that range at 0",
            ).with_locations(values.index[is_zero])
        )
    if len(outliers := values[is_outlier]):
        raise ClozeitError(
            Diagnostic(
                f"{measure} is {outliers.iloc[0]:.10g}, while the other values lie between "
                f"{inliers.min():g} and {inliers.max():g} (such values: {len(outliers):,})",
                hint="correct it, or write the plausible range in the file's entry, as in "
                f"{_suggest_range(measure, inliers, outliers, is_time)}. Values outside it are "
                "excluded and counted",
            ).with_locations(outliers.index)
        )


def _find_missing_code(values: pd.Series) -> float | None:
    """Return a value that seems to mean no data: -1 or -999 among times, or 99 among ratings."""
    distinct_values = np.unique(values)
    if len(distinct_values) < 2:
        return None
    lowest, highest = distinct_values[0], distinct_values[-1]
    is_small_scale = max(-lowest, highest) <= 5
    if (
        0 < (distinct_values < 0).sum() < min(3, len(distinct_values))
        and lowest.is_integer()
        and not is_small_scale
    ):
        return lowest
    return highest if highest in _MISSING_CODES and highest > _GAP_RATIO * distinct_values[-2] else None


def _is_time(values: pd.Series, measure: str, kind: str) -> bool:
    """Return True for raw durations, and False for residual or standardized ones, which can be negative."""
    positive = values[values > 0]
    if positive.empty or (values < 0).sum() > max(1, _MAX_OUTLIER_FRACTION * len(values)):
        return False
    are_seconds = is_duration_measure(measure) and (positive % 1 != 0).any()
    return are_seconds or positive.median() >= _MIN_MEDIAN_MS[kind]


def _is_continuous_to_zero(positive: pd.Series) -> bool:
    """Return True if ``positive`` approaches 0, as do published means that count a skip as 0 ms."""
    return bool((positive % 1 != 0).any() and positive.min() < positive.median() / 10)


def _find_outliers(values: np.ndarray, is_time: bool, kind: str) -> np.ndarray:
    """Return the mask of the values that are far outside the rest. Zeros are never outliers here."""
    nonzero = values[values != 0]
    is_outlier = (values > _find_upper_limit(nonzero, kind)) | (-values > _find_upper_limit(-nonzero, kind))
    if is_time:
        is_outlier |= values < _MIN_TIME_RATIO * np.quantile(nonzero, 0.75)
    return is_outlier & (values != 0)


def _find_upper_limit(values: np.ndarray, kind: str) -> float:
    """Return the highest plausible value, estimated from ``values`` without their upper tail."""
    sorted_values = np.sort(values)
    bulk_size = len(sorted_values) - max(1, int(_MAX_OUTLIER_FRACTION * len(sorted_values)))
    if bulk_size < 3:
        return math.inf
    bulk = sorted_values[:bulk_size]
    lower_quartile, upper_quartile = np.quantile(bulk, [0.25, 0.75])
    fence = max(
        upper_quartile + _FENCE_IQR_MULTIPLE * (upper_quartile - lower_quartile),
        _FENCE_MEDIAN_MULTIPLE * np.median(np.abs(bulk)),
    )
    if len(sorted_values) < _MIN_VALUES_FOR_GAP:
        return fence
    is_scale = kind == "sentences" and (bulk % 1 == 0).all()
    for previous, value in zip(sorted_values[bulk_size - 1 :], sorted_values[bulk_size:], strict=False):
        magnitude = max(abs(previous), abs(sorted_values[0]))
        is_off_scale = is_scale and magnitude <= MAX_SCALE_POINT and value - previous > 2
        if value > MAX_SCALE_POINT and (is_off_scale or value > _GAP_RATIO * magnitude):
            return min(fence, previous)
    return fence


def _suggest_range(measure: str, inliers: pd.Series, outliers: pd.Series, is_time: bool) -> str:
    """Return a ``valid_range`` setting around ``inliers``. For times it is widened, for future data."""
    low, high = _round_outward(inliers.min(), inliers.max())
    wide_low, wide_high = _round_outward(inliers.min() / 2, inliers.max() * 2)
    if is_time and not outliers.between(wide_low, wide_high).any():
        low, high = wide_low, wide_high
    return f"valid_range: {{{measure}: [{low:.10g}, {high:.10g}]}}"


def _round_outward(low: float, high: float) -> tuple[float, float]:
    """Round both bounds to one significant digit."""
    low_step, high_step = (10.0 ** math.floor(math.log10(abs(bound) or 1)) for bound in (low, high))
    return math.floor(low / low_step) * low_step, math.ceil(high / high_step) * high_step
