"""The default frequency list: wordfreq's, with its elided entries split."""

from functools import cache

from clozeit.italian.orthography.elided_entries import split_elided_entries
from clozeit.italian.resources.table_cache import get_or_build_table


@cache
def load_default_frequencies() -> dict[str, float]:
    """Return each word's relative frequency, in descending order with ties in alphabetical order.

    The table is cached on disk, since importing wordfreq takes much longer than reading it.
    """
    return get_or_build_table("wordfreq", _build_table)


def _build_table() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    frequencies = split_elided_entries(get_frequency_dict("it"), are_ranks=False)
    return dict(sorted(frequencies.items(), key=lambda entry: (-entry[1], entry[0])))
