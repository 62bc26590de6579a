"""Generation of ``analysis.R``, which reads a study's CSV files with their types and fits its mixed model."""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import combinations

import pandas as pd
from jinja2 import Environment, StrictUndefined

from clozeit.analysis.stats.clusters import DOCUMENT, MIN_CLUSTERS
from clozeit.analysis.tables.experiment import get_factor_column
from clozeit.schema.contrasts import Factor
from clozeit.schema.measures import SENTENCE_SURPRISAL
from clozeit.schema.records import CANONICAL, NONCANONICAL
from clozeit.schema.tables import RESULT_TABLES, get_csv_path

# The tables that the script reads.
SCRIPT_TABLES = [
    name
    for name, table in RESULT_TABLES.items()
    if table.has_user_columns or name in ("observations", "human_trials")
]
# R's keywords, and the script's variables.
_RESERVED_NAMES = (
    "if else repeat while function for in next break value item target model region participant document"
)


def render_analysis_script(
    column_types: Mapping[str, Mapping[str, str]], factors: Sequence[Factor], measures: Sequence[str] | None
) -> str:
    """Return the source of ``analysis.R``.

    Args:
        column_types: The column types of each CSV file, by its path.
        factors: The fixed effects.
        measures: The dependent variables of the design, or None if the study has no design.
    """
    variables = {factor: _choose_variable_name(factor, number) for number, factor in enumerate(factors, 1)}
    within_variables = [variable for factor, variable in variables.items() if factor.within]
    required_groupings, optional_groupings = [], _cross_with_effects(["document", "lemma"], within_variables)
    if measures is None:
        optional_groupings = [*_cross_with_effects(["item"], within_variables), "target", *optional_groupings]
    else:  # items vary in every effect except the highest interaction, which is the residual
        required_groupings = _cross_with_effects(["item"], within_variables)[:-1]
    fixed_effects = " * ".join(variables.values()) or "1"
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["r"] = _format_r_literal
    template = files("clozeit.output.results").joinpath("analysis.R.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        tables={
            name: (get_csv_path(name), column_types[get_csv_path(name)])
            for name in SCRIPT_TABLES
            if get_csv_path(name) in column_types
        },
        designed=measures is not None,
        measures=list(measures or ["surprisal_bits", *([SENTENCE_SURPRISAL] if within_variables else [])]),
        factors=[
            (variable, get_factor_column(factor), list(factor.levels))
            for factor, variable in variables.items()
        ],
        groups=["item", *variables.values()],
        fixed=fixed_effects,
        required=required_groupings,
        optional=optional_groupings,
        cells=[*variables.values(), *([":".join(variables.values())] if len(variables) > 1 else [])],
        min_documents=MIN_CLUSTERS[DOCUMENT],
    )


def _cross_with_effects(groupings: Sequence[str], factors: Sequence[str]) -> list[str]:
    """Return each of ``groupings`` alone, and crossed with each subset of ``factors``: item, item:order."""
    subsets = [subset for size in range(len(factors) + 1) for subset in combinations(factors, size)]
    return [":".join((grouping, *subset)) for grouping in groupings for subset in subsets]


def infer_default_factors(words: pd.DataFrame) -> list[Factor]:
    """Return the factors of a study without a design: genre and order, if they vary in ``words``."""
    genres, orders = tuple(sorted(set(words["genre"]))), (CANONICAL, NONCANONICAL)
    factors = [Factor("genre", genres, within=False)] if len(genres) > 1 else []
    return factors + ([Factor("order", orders, within=True)] if set(orders) <= set(words["order"]) else [])


def _choose_variable_name(factor: Factor, number: int) -> str:
    """Return the name of ``factor`` if it is a safe R identifier, and ``factor.NUMBER`` otherwise.

    No other text from the user is emitted as code.
    """
    name = get_factor_column(factor)
    is_valid_name = re.fullmatch("[A-Za-z][a-z0-9_]*", name) and name not in (*_RESERVED_NAMES.split(), "Inf")
    return name if is_valid_name else f"factor.{number}"


def _format_r_literal(value: str | list[str]) -> str:
    """Return ``value`` as an R string or character vector in ASCII, which parses alike in every locale."""
    if isinstance(value, str):
        return '"' + re.sub(r'[^ -~]|["\\]', lambda match: f"\\U{{{ord(match[0]):x}}}", value) + '"'
    rows = (", ".join(map(_format_r_literal, value[start : start + 6])) for start in range(0, len(value), 6))
    return "c(" + ",\n    ".join(rows) + ")"
