"""The decomposition of each word's surprisal, and the component that contributes most to it.

surprisal_bits = frequency_surprisal_bits + vocabulary_bits - gain_bits

A component's excess is its bits minus those of an easy reference word. A word's cause is the component with
the dominant excess: rarity, vocabulary, context or order.
"""

import numpy as np
import pandas as pd

from clozeit.models.queries import CAUSAL
from clozeit.pipeline.explanation import format_explanations
from clozeit.schema.keys import PAIRED_TARGET_KEY
from clozeit.schema.measures import PRIOR_ERROR_BITS
from clozeit.schema.records import CANONICAL, NONCANONICAL

# A word is compared with an easy reference word: a common content word of prose, whose context raises its
# probability to about one in a hundred.
REFERENCE_FREQUENCY_BITS = 15
EASY_SURPRISAL_BITS = 7
REFERENCE_GAIN_BITS = REFERENCE_FREQUENCY_BITS - EASY_SURPRISAL_BITS


def decompose_surprisal(words: pd.DataFrame) -> pd.DataFrame:
    """Return ``words`` with the decomposition of surprisal.

    The new columns are ``vocabulary_bits``, ``gain_bits``, ``order_bits``, ``cause`` and ``explanation``.
    """
    words = words.assign(
        vocabulary_bits=words["prior_bits"] - words["frequency_surprisal_bits"],
        gain_bits=words["prior_bits"] - words["surprisal_bits"],
    )
    excess = _compute_excess(words)
    canonical = _align_canonical_order(words, excess.join(words["surprisal_bits"]))
    words["order_bits"] = words["surprisal_bits"] - canonical["surprisal_bits"]
    # A component's excess above its value in the canonical order is attributed to the order. For a causal
    # model, two orders are comparable only as whole sentences.
    is_harder = (words["order_bits"] > 0) & (words["kind"] != CAUSAL)
    excess[is_harder] = np.minimum(excess, canonical[excess.columns])[is_harder]
    excess["order"] = words["order_bits"].where(is_harder, 0.0)
    words["cause"] = _select_causes(words, excess)
    words["explanation"] = format_explanations(words, excess)
    return words


def _compute_excess(words: pd.DataFrame) -> pd.DataFrame:
    """Return the bits by which each word's rarity, vocabulary and context exceed the reference word's."""
    is_common = words["band"] == "HIGH"
    prior_excess = words["prior_bits"] - REFERENCE_FREQUENCY_BITS
    # A prior below the word's frequency is either too low, which understates the gain, or shows that the word
    # is more frequent than in the list. Rarity and context each take half, unless the band is HIGH.
    shortfall = words["vocabulary_bits"].clip(upper=0).fillna(0) / np.where(is_common, 1, 2)
    rarity = words["frequency_surprisal_bits"] - REFERENCE_FREQUENCY_BITS + shortfall
    # A list of ranks cannot divide the prior, so all of its excess is attributed to both components.
    return pd.DataFrame(
        {
            "rarity": rarity.fillna(prior_excess).mask(is_common, 0.0),
            "vocabulary": words["vocabulary_bits"].fillna(prior_excess.where(words["n_pieces"] > 1, 0.0)),
            "context": REFERENCE_GAIN_BITS - words["gain_bits"] + shortfall,
        }
    )


def _align_canonical_order(words: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Return, for each non-canonical word, the row of ``values`` of its canonical order; NaN for others."""
    canonical = words[PAIRED_TARGET_KEY].join(values)[words["order"] == CANONICAL]
    aligned = (
        words[PAIRED_TARGET_KEY]
        .merge(canonical, on=PAIRED_TARGET_KEY, how="left")
        .set_axis(words.index)[values.columns]
    )
    return aligned.where(words["order"] == NONCANONICAL)


def _select_causes(words: pd.DataFrame, excess: pd.DataFrame) -> pd.Series:
    """Return the component with over half of ``excess`` and a lead above the prior's error, or ``mixed``."""
    sorted_excess = np.sort(excess.clip(lower=0).to_numpy(float), axis=1)
    has_clear_lead = sorted_excess[:, -1] - sorted_excess[:, -2] > PRIOR_ERROR_BITS
    has_majority = sorted_excess[:, -1] > sorted_excess[:, :-1].sum(axis=1)
    causes = excess.idxmax(axis=1).astype("str").where(has_clear_lead & has_majority, "mixed")
    return causes.mask(words["hit"] | (words["surprisal_bits"] <= EASY_SURPRISAL_BITS), "none")
