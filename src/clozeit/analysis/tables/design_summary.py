"""The manifest's description of a user's design."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from clozeit.analysis.tables.experiment import get_factor_column
from clozeit.schema.contrasts import Experiment


def describe_design(design: Experiment, genre_names: Mapping[str, str]) -> dict[str, Any]:
    """Return the factors of ``design`` and its description, in which ``genre_names`` spells each genre."""
    displayed_factors = tuple(
        replace(factor, levels=tuple(genre_names.get(level, level) for level in factor.levels))
        if get_factor_column(factor) == "genre"
        else factor
        for factor in design.factors
    )
    return {
        "description": str(replace(design, factors=displayed_factors)),
        "factors": [asdict(factor) for factor in design.factors],
    }
