"""Display labels for the results' columns and values, from the declarations in ``clozeit.schema``."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from clozeit.analysis.tables.experiment import get_factor_column
from clozeit.output.report.formatting import CONTENT_ONLY_NOTE, get_order_label
from clozeit.output.report.selection import Tables
from clozeit.output.report.signature import StudyMetadata, has_extra_targets
from clozeit.schema.columns import Term, find_declared_term
from clozeit.schema.contrasts import CLAIM_GENRES, CLAIMS, Factor, format_effect_name, iter_effects
from clozeit.schema.glossary import CONTROL_TERMS, VALUE_TERMS
from clozeit.schema.keys import WHOLE_SENTENCE_REGION
from clozeit.schema.measures import ALL_MEASURES, PROPORTION_UNIT, SCORE_UNIT
from clozeit.schema.records import UNSPECIFIED
from clozeit.schema.tables import RESULT_TABLES

# Matches each factor of ``rarity:genre[poetry]``. A level is user text, and may contain a colon or a bracket.
_REGRESSION_TERM_PATTERN = re.compile(r"(\w+)(?:\[(.*?)\](?=:order\[\w+\]$|$))?(?::|$)", re.DOTALL)
ONLY_GENRE = "this corpus"
# In these tables a genre is a factor level, which is matched as stored.
_DESIGN_TABLES = ("observations", "conditions", "human_conditions")
_PREDICTOR_LABELS = {
    "intercept": "starting value",
    "frequency_surprisal_bits": "rarity",
    "log_rank": "rarity",
}


def interpolate_settings(meaning: str, study: StudyMetadata) -> str:
    """Return ``meaning`` with placeholders such as ``{top_k}`` replaced by the settings of ``study``."""
    settings = {"top_k": study["settings"]["top_k"], **study["frequency"]}
    return re.sub(r"\{(top_k|high_rank|dictionary_size)\}", lambda match: f"{settings[match[1]]:,}", meaning)


def get_content_only_note(table: str, study: StudyMetadata) -> str:
    """Return a note if ``table`` excludes the function words that ``study`` masked, else an empty string."""
    return CONTENT_ONLY_NOTE if RESULT_TABLES[table].content_only and has_extra_targets(study) else ""


def get_genre_label(genre: str, study: StudyMetadata) -> str:
    """Return ``genre`` as capitalized in the corpus of ``study``.

    An unspecified genre gets a label that reads well after "in".
    """
    if genre != UNSPECIFIED or genre in study.get("settings", {}).get("compare", ()):
        return study.get("corpus", {}).get("genre_names", {}).get(genre, genre)
    return ONLY_GENRE if len(study.get("corpus", {}).get("genres", ())) == 1 else "unlabelled text"


def relabel_genres(tables: Tables, study: StudyMetadata) -> tuple[Tables, StudyMetadata]:
    """Return ``tables`` and ``study`` with each genre replaced by its display label."""
    sentence_counts = study["corpus"]["genres"]
    names = {genre: name for genre in sentence_counts if (name := get_genre_label(genre, study)) != genre}
    if not names:
        return tables, study
    replacements = dict.fromkeys(["genre", "minus"], names)
    renamed = {
        name: table if name in _DESIGN_TABLES else table.replace(replacements)
        for name, table in tables.items()
    }
    corpus = study["corpus"] | {
        "genres": {names.get(genre, genre): count for genre, count in sentence_counts.items()}
    }
    settings = study["settings"] | {"compare": list(map_slide_genres(study).values())}
    return renamed, {**study, "corpus": corpus, "settings": settings}


def map_slide_genres(study: StudyMetadata) -> dict[str, str]:
    """Return, for each genre of the slides, the label of the genre of ``study`` that replaces it."""
    compare = study.get("settings", {}).get("compare", CLAIM_GENRES)
    return {
        slide_genre: get_genre_label(genre, study)
        for slide_genre, genre in zip(CLAIM_GENRES, compare, strict=True)
    }


def parse_factors(study: StudyMetadata) -> list[Factor]:
    """Return the factors of the design of ``study``, or an empty list if it has none."""
    stored_factors = (study.get("design") or {}).get("factors", ())
    return [Factor(**{**fields, "levels": tuple(fields["levels"])}) for fields in stored_factors]


def get_level_label(factor: Factor, level: str, study: StudyMetadata) -> str:
    """Return the display label of ``level`` of ``factor`` in ``study``."""
    if get_factor_column(factor) == "genre":
        return get_genre_label(level, study)
    return get_order_label(level) if get_factor_column(factor) == "order" else level


def get_region_label(region: str) -> str:
    """Return the noun phrase that names ``region`` in a sentence."""
    return "the sentence" if region == WHOLE_SENTENCE_REGION else f"the region “{region}”"


class LevelChange(NamedTuple):
    """A factor's change from its baseline to another level."""

    factor: str
    baseline: str
    level: str


def build_design_terms(study: StudyMetadata) -> dict[str, list[LevelChange]]:
    """Return the level changes of each main effect and interaction of ``study``, keyed by term name."""
    return {
        format_effect_name(design_term): [
            LevelChange(
                factor.name,
                get_level_label(factor, factor.levels[0], study),
                get_level_label(factor, level, study),
            )
            for factor, level in design_term
        ]
        for design_term in iter_effects(parse_factors(study))
    }


def format_term_label(changes: Sequence[LevelChange]) -> str:
    """Return ``changes`` as ``structure (OVS minus SVO)``, or several such joined by ``by``."""
    return " by ".join(f"{change.factor} ({change.level} minus {change.baseline})" for change in changes)


def get_user_factors(table: str, study: StudyMetadata) -> dict[str, str]:
    """Return the factor name for each column of ``table`` that is a user-defined factor of ``study``."""
    factors = parse_factors(study) if table in ("conditions", "human_conditions") else []
    return {
        get_factor_column(factor): factor.name
        for factor in factors
        if get_factor_column(factor) not in ("genre", "order")
    }


def get_column_term(table: str, column: str, study: StudyMetadata) -> Term:
    """Return the label and meaning of ``column`` of ``table`` in ``study``."""
    if name := get_user_factors(table, study).get(column):
        return Term(name, "A factor of the design.")
    return find_declared_term(table, column)


def get_value_term(table: str, column: str, value: str, study: StudyMetadata) -> Term:
    """Return the label and meaning of ``value`` in ``column`` of ``table`` in ``study``.

    An undeclared value is user text, and is its own label.
    """
    if column in get_user_factors(table, study):
        return Term(value)
    if column in ("genre", "minus"):
        return Term(get_genre_label(value, study))
    if (table, column) == ("regression", "note"):
        genres = "|".join(map(re.escape, study.get("corpus", {}).get("genres", [UNSPECIFIED])))
        return Term(
            re.sub(rf"(?<=\bin )(?:{genres})(?!\w)", lambda match: get_genre_label(match[0], study), value)
        )
    if column in ("measure", "predictor"):
        return _get_measure_term(value)
    if column == "claim" and value in CLAIMS:
        claim, compare = CLAIMS[value], list(map_slide_genres(study).values())
        return Term(claim.format_text(claim.label, compare), claim.format_text(claim.statement, compare))
    if (table, column) == ("regression", "term"):
        return Term(_format_regression_term(value, study))
    if column == "term":
        return Term(format_term_label(build_design_terms(study).get(value, [])) or value)
    if column == "relation" and value not in VALUE_TERMS[column]:  # a treebank's own subtype, as in obl:tmod
        relation, _, subtype = value.partition(":")
        if relation in VALUE_TERMS[column]:
            return Term(f"{VALUE_TERMS[column][relation].label} ({subtype})")
    return VALUE_TERMS.get(column, {}).get(value, Term(value))


def format_control_label(setting: str, value: str) -> str:
    """Return the label of the control that sets ``setting`` to ``value``."""
    control = CONTROL_TERMS.get((setting, value)) or CONTROL_TERMS.get(setting)
    if not control:
        return f"With other {setting.replace('_', ' ')} ({value.replace('_', ' ')})"
    return control.label.format(value=f"{int(value):,}" if value.isdigit() else value)


def _get_measure_term(name: str) -> Term:
    measure = ALL_MEASURES.get(name)
    if not measure:
        return find_declared_term("", name)
    unit = (
        "" if measure.unit in (SCORE_UNIT, PROPORTION_UNIT, measure.label.lower()) else f" ({measure.unit})"
    )
    return Term(measure.label + unit, measure.meaning)


def _format_regression_term(name: str, study: StudyMetadata) -> str:
    def format_factor(column: str, level: str) -> str:
        if not level:
            return _PREDICTOR_LABELS.get(column) or find_declared_term("", column).label.lower()
        label = VALUE_TERMS["order"][level].label if column == "order" else get_genre_label(level, study)
        return f"{column} ({label})"

    return " × ".join(format_factor(*groups) for groups in _REGRESSION_TERM_PATTERN.findall(name))
