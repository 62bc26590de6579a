"""Aggregation of a word-form frequency list by lemma."""

from collections import defaultdict
from collections.abc import Mapping

from clozeit.core.files import compute_digest
from clozeit.italian.morphology.lexicon import load_lexicon
from clozeit.italian.orthography.capital_odds import get_capital_odds
from clozeit.italian.resources.default_frequencies import load_default_frequencies
from clozeit.italian.resources.table_cache import get_or_build_table

# Rules apply to an out-of-lexicon form only up to this frequency rank: rarer forms are mostly typos.
_MAX_RULE_RANK = 50_000


def load_lemma_frequencies(values: Mapping[str, float], are_ranks: bool) -> dict[str, float]:
    """Return the frequency of each lemma, cached on disk.

    ``values`` maps each form to its frequency, or to its rank if ``are_ranks`` is True.
    """
    return get_or_build_table(
        f"lemmas-{compute_digest([dict(values), are_ranks])[:16]}", lambda: _sum_by_lemma(values, are_ranks)
    )


def load_default_lemma_frequencies() -> dict[str, float]:
    """Return the frequency of each lemma in the default list, cached on disk.

    The cache key needs no checksum of the list, because this module's code digest covers it.
    """
    return get_or_build_table(
        "default-lemmas", lambda: _sum_by_lemma(load_default_frequencies(), are_ranks=False)
    )


def _sum_by_lemma(values: Mapping[str, float], are_ranks: bool) -> dict[str, float]:
    """Add each form's frequency to its lemmas, in proportion to their occurrences.

    Ranks cannot be added, so a lemma takes the minimum rank of the forms where its proportion is over 0.5.
    """
    totals: dict[str, float] = {}
    for index, form in enumerate(sorted(values, key=values.__getitem__, reverse=not are_ranks)):
        for lemma, proportion in _compute_lemma_proportions(form, index < _MAX_RULE_RANK).items():
            if not are_ranks:
                totals[lemma] = totals.get(lemma, 0.0) + proportion * values[form]
            elif proportion > 0.5:
                totals.setdefault(lemma, values[form])
    return totals


def _compute_lemma_proportions(form: str, use_rules: bool) -> dict[str, float]:
    """Return the proportion of ``form`` for each lemma, across parts of speech: il bello counts as bello."""
    lexicon = load_lexicon()
    use_rules = use_rules and (get_capital_odds(form) or 0) <= 1  # Rocco is not roco, nor Cina cena
    weights: defaultdict[str, float] = defaultdict(float)
    for weight, analysis, _ in (
        lexicon.get_weighted_analyses(form) if use_rules else lexicon.get_stored_analyses(form)
    ):
        if analysis.upos != "PROPN" and weight:
            weights[analysis.lemma.lower()] += weight
    total = sum(weights.values())
    return {lemma: weight / total for lemma, weight in weights.items()}
