"""The Methods of a study, and the works that they cite.

Each table and figure declares the methods behind it, and the text has those of what the page displays.
The method ``NAME`` is the macro ``describe_NAME`` of ``sentences/methods.txt``.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from clozeit.analysis.tables.pairs import deduplicate_pairs
from clozeit.output.report.citations import MODEL_PAPERS, REFERENCES, SET_METHOD_PAPERS
from clozeit.output.report.labels import get_value_term, map_slide_genres
from clozeit.output.report.selection import Tables
from clozeit.output.report.signature import StudyMetadata, is_masking_all_words
from clozeit.output.report.templating import render_passage
from clozeit.pipeline.decomposition import EASY_SURPRISAL_BITS, REFERENCE_FREQUENCY_BITS
from clozeit.schema.contrasts import CLAIMS
from clozeit.schema.measures import PRIOR_ERROR_BITS, SENTENCE_MEASURES
from clozeit.schema.tables import RESULT_TABLES

# Every method, by paragraph and in the order of the text.
METHOD_PARAGRAPHS = (
    "corpus targets frequency",
    "prediction whole_words regions alternatives likelihood",
    "decomposition causes links",
    "score set_similarity",
    "design balance",
    "participant_correlations participant_pairs cloze participant_effects",
    "ratios order moved_words scrambled constructions line_ends",
    "intervals claims",
    "regression frequency_fit frequency_baseline strata sensitivity",
)
FIGURE_METHODS = {
    "account": "decomposition intervals",
    "hits": "prediction intervals",
    "order_change": "order",
    "order_parts": "order moved_words intervals",
    "surprisal_frequency": "prediction frequency intervals",
    "parts_chance": "score intervals",
    "models": "prediction score intervals",
    "accuracy": "design intervals",
    "conditions": "design intervals",
    "people_conditions": "design participant_effects intervals",
    "people_surprisal": "participant_correlations",
}


@dataclass(frozen=True)
class MethodsSection:
    """The paragraphs and their bibliography entries."""

    paragraphs: list[str]
    references: list[str]


def build_methods(
    tables: Tables, study: StudyMetadata, table_names: Iterable[str], figure_names: Iterable[str]
) -> MethodsSection:
    """Return the Methods of ``study``, from its result ``tables``.

    ``table_names`` and ``figure_names`` are the summary tables and the figures that the page displays. The
    tables that belong to no section are displayed word by word, in the sentence browser.
    """
    names = [*table_names, *(name for name in tables if not RESULT_TABLES[name].section)]
    displayed = {name: tables[name] for name in names if len(tables[name]) and RESULT_TABLES[name].methods}
    measures = {measure for table in displayed.values() for measure in set(table.get("measure", ()))}
    sentence_measures = [measure for measure in SENTENCE_MEASURES if measure in measures]
    declarations = [RESULT_TABLES[name].methods for name in displayed]
    declarations += [FIGURE_METHODS[name] for name in figure_names]
    methods = {"corpus", *" ".join(declarations).split(), *(["likelihood"] if sentence_measures else [])}

    def describe_method(method: str) -> str:
        match method:
            case "targets":
                return _describe_targets(tables["words"], study)
            case "claims":
                return _describe_claims(tables, study)
            case "causes":
                arguments = (EASY_SURPRISAL_BITS, REFERENCE_FREQUENCY_BITS, PRIOR_ERROR_BITS)
                return render_passage("methods.describe_causes", study, *arguments)
            case "prediction":
                return render_passage("methods.describe_prediction", study, MODEL_PAPERS)
            case "likelihood":
                return render_passage("methods.describe_likelihood", study, MODEL_PAPERS, sentence_measures)
            case "set_similarity":
                return render_passage("methods.describe_set_similarity", tables, SET_METHOD_PAPERS)
        return render_passage(f"methods.describe_{method}", study, tables)

    paragraphs = [
        " ".join(filter(None, (describe_method(method) for method in line.split() if method in methods)))
        for line in METHOD_PARAGRAPHS
    ]
    text = " ".join(paragraphs)
    return MethodsSection(
        list(filter(None, paragraphs)), [reference for key, reference in REFERENCES.items() if key in text]
    )


def _describe_targets(words: pd.DataFrame, study: StudyMetadata) -> str:
    """Return the sentences that say which words were masked, and where their analyses come from."""
    words = deduplicate_pairs(words[words["model"] == words["model"].iloc[0]])
    named_count = study["corpus"].get("named_targets", 0)
    marked_count = 0 if is_masking_all_words(study) else study["corpus"].get("marked_targets", 0)
    sentence_counts_by_rule = {
        "named": named_count,
        "marked": marked_count,
        "other": study["corpus"]["sentences"] - named_count - marked_count,
    }
    tag_counts = words["upos"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    main_count = int(words["in_main_figures"].sum())
    return render_passage(
        "methods.describe_targets",
        study,
        len(words),
        main_count,
        sentence_counts_by_rule,
        tag_counts,
        words["analysed_by"].value_counts(),
    )


def _describe_claims(tables: Tables, study: StudyMetadata) -> str:
    """Return the sentences that describe the tests, and the word order that each one used."""
    words = deduplicate_pairs(tables["words"][["sentence_id", "genre", "order"]])
    genre_labels = map_slide_genres(study)
    genres, other_claims, orders, margins = [], [], set(), {}
    tested_claims = tables["claims"].dropna(subset="p_value")["claim"].unique()
    for name in tested_claims:
        contrast, label = CLAIMS[name].contrast, get_value_term("claims", "claim", name, study).label
        claim_genres = [genre_labels.get(genre, genre) for genre in contrast.between.get("genre", ())]
        genres += claim_genres
        if CLAIMS[name].margin:
            margins[label] = f"{CLAIMS[name].margin:g} {contrast.unit}"
        if "order" not in (*contrast.within, *contrast.between):  # any other claim takes both orders
            other_claims.append(label)
            orders.update(
                (words[words["genre"].isin(claim_genres)] if claim_genres else words)["order"].unique()
            )
    return (
        render_passage("methods.describe_claims", genres, margins, other_claims, orders)
        if len(tested_claims)
        else ""
    )
