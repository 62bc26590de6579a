"""Conversions and lookups between DataFrames and NumPy arrays."""

import numpy as np
import pandas as pd


def to_float_array(values: pd.Series) -> np.ndarray:
    """Return numeric or boolean ``values`` as a float array, with NaN for missing values."""
    return values.to_numpy(dtype=float, na_value=np.nan)


def divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Return ``numerator / denominator``, with NaN where the denominator is zero."""
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator != 0)


def find_row_indices(rows: pd.DataFrame, keys: pd.DataFrame) -> np.ndarray:
    """Return, for each of ``rows``, the index of the unique matching row of ``keys``, or -1 if none matches.

    A MultiIndex gives the same result, but building one takes longer than tabulating a small study.
    """
    indices = np.zeros(len(keys) + len(rows), np.int64)
    for column in keys:
        row_codes, row_values = rows[column].array.factorize(use_na_sentinel=False)
        candidates = np.concatenate([np.asarray(keys[column], object), np.asarray(row_values, object)])
        codes, values = pd.factorize(candidates, use_na_sentinel=False)
        codes = np.concatenate([codes[: len(keys)], codes[len(keys) + row_codes]])
        indices = pd.factorize(indices * len(values) + codes)[0]  # in order of appearance: keys first
    return np.where(indices < len(keys), indices, -1)[len(keys) :]
