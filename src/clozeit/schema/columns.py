"""The label and meaning of each result column, from ``columns.toml``.

A measure needs no declaration there. Any other undeclared column gets a label derived from its name, and no
explanation.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

from clozeit.schema.measures import ALL_MEASURES, BITS_UNIT


@dataclass(frozen=True)
class Term:
    """A display label and its definition."""

    label: str
    meaning: str = ""


INTERVAL_SUFFIXES = ("_ci_low", "_ci_high")
# Suffixes of columns that repeat another column on a subset of targets, or as a difference.
_DERIVED_SUFFIXES = {
    "_other_misses": Term(
        "other misses", "Only those misses count whose best candidate is not the target's own first token."
    ),
    "_misses": Term("misses", "Only missed targets count."),
    "_gap": Term("gap", "Here, one genre's mean minus the other's."),
}


def find_declared_term(table: str, column: str) -> Term:
    """Return the label and meaning that the report shows for ``column`` of ``table``."""
    declaration = _merge_declarations(table, column)
    if not declaration and (suffix := _find_derived_suffix(column)):
        base_term = find_declared_term(table, column.removesuffix(suffix))
        suffix_term = _DERIVED_SUFFIXES[suffix]
        return Term(f"{base_term.label}, {suffix_term.label}", f"{base_term.meaning} {suffix_term.meaning}")
    default_label = re.sub("_bits$", " (bits)", column).replace("_", " ")
    return Term(
        declaration.get("label", default_label[:1].upper() + default_label[1:]),
        declaration.get("meaning", ""),
    )


def explain_column(table: str, column: str) -> str:
    """Return the Markdown documentation of ``column`` of ``table``, for a reader of the CSV file."""
    if column.endswith(INTERVAL_SUFFIXES):
        return "The 95% intervals of those figures."
    declaration = _merge_declarations(table, column)
    if not declaration and (suffix := _find_derived_suffix(column)):
        return f"Each is the measure in its name. {_DERIVED_SUFFIXES[suffix].meaning}"
    return " ".join(declaration[key] for key in ("meaning", "detail") if key in declaration)


def is_proportion_column(table: str, column: str) -> bool:
    """Return True if ``column`` of ``table`` is a proportion that the report shows in percent."""
    return _merge_declarations(table, column).get("display") == "percent"


def _find_derived_suffix(column: str) -> str | None:
    return next(filter(column.endswith, _DERIVED_SUFFIXES), None)


def _merge_declarations(table: str, column: str) -> dict[str, str]:
    declaration = {}
    if measure := ALL_MEASURES.get(column):
        label = f"{measure.label} (bits)" if measure.unit == BITS_UNIT else measure.label
        declaration = {"label": label, "meaning": measure.meaning}
    declaration |= load_column_declarations().get(("any", column), {})
    if table_declaration := load_column_declarations().get((table, column)):
        declaration = {key: declaration[key] for key in ("label", "meaning") if key in declaration}
        declaration |= table_declaration
    return declaration


@cache
def load_column_declarations() -> dict[tuple[str, str], dict[str, str]]:
    """Return the declarations of ``columns.toml``, keyed by (file, column)."""
    sections = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    declarations = {}
    for files, section in sections.items():
        for columns, declaration in section.items():
            for key in product(files.split(), columns.split()):
                declarations[key] = {"meaning": declaration} if isinstance(declaration, str) else declaration
    return declarations
