"""Each target's strongest supporting words, and the mean support by dependency relation and genre.

A word's support is the pairwise conditional PMI, in bits, between it and a target. A link is one such pair.
"""

import pandas as pd

from clozeit.analysis.tables.cells import TableCells, find_level_combinations
from clozeit.schema.keys import TARGET_KEY
from clozeit.schema.measures import PRIOR_ERROR_BITS

# These rows come first. Function words, which predict their neighbors in any genre, are excluded from them.
_RELATED, _UNRELATED = "related content words", "unrelated content words"
_MAX_SUPPORTING_WORDS = 3  # for each target
_MIN_SUPPORT_BITS = 0.5  # for a word to be listed


def select_supporting_words(links: pd.DataFrame, words: pd.DataFrame) -> pd.DataFrame:
    """Return the ``links`` with the highest support for each of ``words``, if consistent with a clear gain.

    A sentence with one word masked can mislead the model. If a support then exceeds the target's whole gain
    by more than the prior's error, the supports of that target contradict its gain, and none is returned.
    """
    keys = [key for key in ("model", *TARGET_KEY) if key in links]
    targets_with_gain = words.loc[words["gain_bits"] > PRIOR_ERROR_BITS, [*keys, "gain_bits"]]
    links = links[links["net_support_bits"] >= _MIN_SUPPORT_BITS].merge(targets_with_gain, on=keys)
    max_support_bits = links.groupby(keys)["net_support_bits"].transform("max")
    links = links[max_support_bits <= links["gain_bits"] + PRIOR_ERROR_BITS]
    ranked = links.sort_values("net_support_bits", ascending=False, kind="stable")
    return ranked.groupby(keys).head(_MAX_SUPPORTING_WORDS)


def build_support_table(links: pd.DataFrame) -> pd.DataFrame:
    """Return ``support.csv``: the mean pairwise conditional PMI of ``links``, by relation and genre."""
    content_links = links[links["both_content"]]
    content_links = content_links.assign(
        relation=content_links["relation"].notna().map({True: _RELATED, False: _UNRELATED})
    )
    labeled_links = links.fillna({"relation": "none"})
    rows = pd.concat([content_links, labeled_links], ignore_index=True)
    relation_order = [_RELATED, _UNRELATED, *sorted(labeled_links["relation"].unique())]
    cells = TableCells(
        rows, find_level_combinations(rows, ["model", "relation", "genre", "order"], relation=relation_order)
    )
    return cells.build_table(
        sentences=cells.count_sentences(),
        links=cells.count_words(),
        **cells.summarize_means("support_bits", rows["support_bits"]),
        **cells.summarize_means("net_support_bits", rows["net_support_bits"]),
    )
