"""The Jinja environments. The other modules supply their data.

``templates/`` has the layouts of the page and of the terminal summary. ``templates/sentences/`` has the
prose, with one macro per passage. In a passage, a line break becomes a space, or nothing before a punctuation
mark, and ``¶`` ends a paragraph.
"""

import re
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from jinja2.runtime import LoopContext

from clozeit.analysis.stats.clusters import DOCUMENT, MIN_CLUSTERS
from clozeit.analysis.stats.estimates import ALPHA, MIN_SENTENCES
from clozeit.core.messages import format_enumeration
from clozeit.output.report.formatting import (
    CONTENT_ONLY_NOTE,
    format_count,
    format_estimate,
    format_integer,
    format_interval,
    format_number,
    format_p_statement,
    format_percent,
    format_quantity,
    get_order_label,
    truncate_middle,
)
from clozeit.output.report.labels import (
    ONLY_GENRE,
    format_control_label,
    get_content_only_note,
    get_region_label,
    get_value_term,
    interpolate_settings,
    parse_factors,
)
from clozeit.output.report.signature import format_signature, get_models, has_targets, is_masking_all_words
from clozeit.output.report.table_units import format_measure_value
from clozeit.schema.columns import find_declared_term
from clozeit.schema.contrasts import CLAIM_GENRES
from clozeit.schema.glossary import (
    CLAIM_TERMS,
    DESIGN_TERMS,
    FREQUENCY_BAND_TERMS,
    GLOSSARY_TERMS,
    VALUE_TERMS,
)
from clozeit.schema.keys import WHOLE_SENTENCE_REGION
from clozeit.schema.measures import (
    ALL_MEASURES,
    BITS_UNIT,
    MAIN_MEASURES,
    MEASURES,
    PER_WORD_COLUMNS,
    SCORE_COMPONENTS,
    SCORE_UNIT,
)
from clozeit.schema.records import UNSPECIFIED
from clozeit.schema.tables import RESULT_TABLES

_LAYOUT_ENVIRONMENT = Environment(
    loader=PackageLoader("clozeit.output.report"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # a template runs once, so folding its constants would cost more than it saves
)
_LAYOUT_ENVIRONMENT.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
_PASSAGE_ENVIRONMENT = Environment(
    loader=PackageLoader("clozeit.output.report", "templates/sentences"),
    undefined=StrictUndefined,
    optimized=False,
)


def render_template(template_name: str, **context: Any) -> str:
    """Return the layout ``template_name``, rendered with the variables in ``context``."""
    return _LAYOUT_ENVIRONMENT.get_template(template_name).render(context)


def render_passage(passage: str, *args: Any, **kwargs: Any) -> str:
    """Return ``passage`` as one line of plain text. The macro receives ``args`` and ``kwargs``.

    ``answer.describe_gains`` is the macro ``describe_gains`` of ``sentences/answer.txt``.
    """
    return " ".join(render_paragraphs(passage, *args, **kwargs))


def render_paragraphs(passage: str, *args: Any, **kwargs: Any) -> list[str]:
    """Return the paragraphs of ``passage``, whose macro receives ``args`` and ``kwargs``."""
    file_stem, macro_name = passage.split(".")
    text = getattr(_PASSAGE_ENVIRONMENT.get_template(f"{file_stem}.txt").module, macro_name)(*args, **kwargs)
    text = re.sub(r" *\n[ \n]*", "\n", text)
    text = re.sub(r"\n(?=[,;:.](\s|$))", "", text)
    paragraphs = (re.sub(r"[ \n]+", " ", paragraph).strip() for paragraph in text.split("\n¶\n"))
    return [paragraph for paragraph in paragraphs if paragraph]


def _get_list_separator(loop: LoopContext) -> str:
    """Return the separator that follows the current item of ``loop`` in the list ``a, b and c``."""
    if loop.last:
        return ""
    return " and " if loop.revindex == 2 else ", "


# The names that every template can use.
_GLOBALS: dict[str, Any] = {
    "ALL_MEASURES": ALL_MEASURES,
    "ALPHA": ALPHA,
    "FREQUENCY_BAND_TERMS": FREQUENCY_BAND_TERMS,
    "BITS_UNIT": BITS_UNIT,
    "CLAIM_TERMS": CLAIM_TERMS,
    "CONTENT_ONLY_NOTE": CONTENT_ONLY_NOTE,
    "DESIGN_TERMS": DESIGN_TERMS,
    "CLAIM_GENRES": CLAIM_GENRES,
    "MAIN_MEASURES": MAIN_MEASURES,
    "MEASURES": MEASURES,
    "MIN_DOCUMENTS": MIN_CLUSTERS[DOCUMENT],
    "MIN_SENTENCES": MIN_SENTENCES,
    "ONLY_GENRE": ONLY_GENRE,
    "SCORE_COMPONENTS": SCORE_COMPONENTS,
    "SCORE_UNIT": SCORE_UNIT,
    "PER_WORD_COLUMNS": PER_WORD_COLUMNS,
    "RESULT_TABLES": RESULT_TABLES,
    "GLOSSARY_TERMS": GLOSSARY_TERMS,
    "UNSPECIFIED": UNSPECIFIED,
    "VALUE_TERMS": VALUE_TERMS,
    "WHOLE_SENTENCE_REGION": WHOLE_SENTENCE_REGION,
    "format_control_label": format_control_label,
    "format_count": format_count,
    "format_estimate": format_estimate,
    "format_integer": format_integer,
    "format_interval": format_interval,
    "format_enumeration": format_enumeration,
    "format_measure_value": format_measure_value,
    "format_number": format_number,
    "format_p_statement": format_p_statement,
    "format_percent": format_percent,
    "format_quantity": format_quantity,
    "format_signature": format_signature,
    "get_content_only_note": get_content_only_note,
    "get_list_separator": _get_list_separator,
    "get_models": get_models,
    "get_order_label": get_order_label,
    "get_region_label": get_region_label,
    "find_declared_term": find_declared_term,
    "get_value_term": get_value_term,
    "has_targets": has_targets,
    "interpolate_settings": interpolate_settings,
    "is_masking_all_words": is_masking_all_words,
    "parse_factors": parse_factors,
    "render_paragraphs": render_paragraphs,
    "render_passage": render_passage,
    "truncate_middle": truncate_middle,
}
for _environment in (_LAYOUT_ENVIRONMENT, _PASSAGE_ENVIRONMENT):
    _environment.globals.update(_GLOBALS)
    _environment.filters["apply_passage"] = lambda value, passage: render_passage(passage, value)
    _environment.tests["notna"] = pd.notna
