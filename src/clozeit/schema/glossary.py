"""The display labels of result values, and the report's glossary, from this module's TOML file.

A band is a word's frequency class. A cause is the dominant term in the decomposition of its surprisal.
"""

import tomllib
from pathlib import Path
from typing import Any

from clozeit.schema.columns import Term
from clozeit.schema.keys import ORDER_LABELS
from clozeit.schema.records import CANONICAL, NONCANONICAL, UNSPECIFIED

_DECLARATIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _parse_terms(section: dict[str, Any]) -> dict[str, Term]:
    return {
        name: Term(declaration) if isinstance(declaration, str) else Term(**declaration)
        for name, declaration in section.items()
    }


GLOSSARY_TERMS = _parse_terms(_DECLARATIONS["terms"])
DESIGN_TERMS = tuple(_parse_terms(_DECLARATIONS["design_terms"]).values())
CLAIM_TERMS = tuple(_parse_terms(_DECLARATIONS["claim_terms"]).values())

CONTROL_TERMS: dict[str | tuple[str, str], Term] = {}  # by setting, or by setting and value
for _name, _control in _parse_terms(_DECLARATIONS["controls"]).items():
    _setting, _, _value = _name.partition(": ")
    CONTROL_TERMS[(_setting, _value) if _value else _setting] = _control

VALUE_TERMS = {column: _parse_terms(values) for column, values in _DECLARATIONS["values"].items()}
FREQUENCY_BAND_TERMS, CAUSE_TERMS = VALUE_TERMS["band"], VALUE_TERMS["cause"]
VALUE_TERMS["lemma_band"] = FREQUENCY_BAND_TERMS
VALUE_TERMS["order"] = {
    NONCANONICAL: Term(ORDER_LABELS[NONCANONICAL], "A marked word order."),
    CANONICAL: Term(ORDER_LABELS[CANONICAL], "The plain word order."),
    UNSPECIFIED: Term(ORDER_LABELS[UNSPECIFIED], "A sentence that stands alone, with no second order."),
}
