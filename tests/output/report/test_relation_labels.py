"""The labels of dependency relations in the report's tables."""

import pytest

from clozeit.output.report.labels import get_value_term


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ("nsubj", "nominal subject"),
        ("obl:agent", "agent of a passive"),
        ("obl:tmod", "oblique nominal (tmod)"),
        ("related content words", "related content words"),
    ],
)
def test_relation_is_spelled_out(relation, expected):
    assert get_value_term("support", "relation", relation, {}).label == expected
