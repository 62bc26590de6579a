"""A study skips a claim whose columns it lacks, so a misspelt column must fail here."""

import pandas as pd
import pytest

from clozeit.analysis.tables.claims import can_measure
from clozeit.schema.contrasts import CLAIMS, Claim, Contrast
from clozeit.schema.step_tables import get_table_schema

WORDS = pd.DataFrame(columns=get_table_schema("score", "results/words").required)


@pytest.mark.parametrize("name", CLAIMS)
def test_claim_reads_only_required_columns_of_words(name):
    assert can_measure(CLAIMS[name].contrast, WORDS)


def test_misspelt_factor_is_not_measurable():
    assert not can_measure(Contrast("surprisal_bits", {"gnere": {"poetry": 1}}), WORDS)


def test_claim_rejects_an_unknown_measure():
    with pytest.raises(ValueError, match="unknown measure 'surprisal_bit'"):
        Claim("Misspelt", "", Contrast("surprisal_bit"))
