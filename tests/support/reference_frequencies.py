"""An independent computation of the default frequencies, from wordfreq's table and its elided entries."""

import math
import re
from collections import Counter
from functools import cache

import wordfreq


@cache
def sum_elided_frequencies():
    """Return, for each word, the summed frequency of the entries such as dell'acqua that contain it."""
    frequencies = Counter()
    for entry, frequency in wordfreq.get_frequency_dict("it").items():
        words = re.split(r"(?<=[^\W\d_])'(?=[^\W\d_])", entry)
        if len(words) > 1:
            for word in words:
                frequencies[word] += frequency
    return frequencies


def compute_zipf(word):
    word = word.lower()
    return math.log10(wordfreq.word_frequency(word, "it") + sum_elided_frequencies()[word]) + 9
