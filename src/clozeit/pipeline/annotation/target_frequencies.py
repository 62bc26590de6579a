"""The frequency stage: the annotation's tables with the frequency of each word."""

from typing import NamedTuple

import pandas as pd

from clozeit.pipeline.annotation.coverage import Coverage, check_coverage
from clozeit.pipeline.annotation.frequency import Frequencies
from clozeit.schema.keys import WORD_KEY
from clozeit.schema.records import SCRAMBLED


class FrequencyTables(NamedTuple):
    """The output of the frequency stage."""

    targets: pd.DataFrame
    word_forms: pd.DataFrame  # without the scrambled order
    coverage: Coverage


def join_frequencies(frequencies: Frequencies, forms: pd.DataFrame, targets: pd.DataFrame) -> FrequencyTables:
    """Add the columns of ``frequencies`` to ``forms`` and ``targets``. Raise if coverage is too low."""
    coverage = check_coverage(frequencies, forms, targets)
    measures = frequencies.lookup_forms(forms)
    targets = targets.merge(forms[WORD_KEY].join(measures), on=WORD_KEY, how="left", validate="1:1")
    forms = pd.concat([forms, measures[["frequency_rank", "band", "frequency_absent"]]], axis=1)
    return FrequencyTables(targets, forms[forms["order"] != SCRAMBLED], coverage)
