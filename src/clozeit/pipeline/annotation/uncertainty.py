"""The probability that an analysis has the wrong part of speech or lemma, and the reasons for it.

A doubtful word is one for which this probability reaches ``ERROR_PROBABILITY_THRESHOLD``.
The weights are the rounded coefficients of a logistic regression. docs/validation.md reports its recall.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clozeit.italian.morphology.analysis_options import AnalysisOption, AnalysisSource
from clozeit.italian.morphology.features import CONTENT_UPOS
from clozeit.italian.orthography.capital_odds import get_capital_odds, is_in_modern_use
from clozeit.schema.records import Analysis

ERROR_PROBABILITY_THRESHOLD = 0.075
_MIN_ALTERNATIVE_PROBABILITY = 0.02  # for an alternative analysis to be reported

# These two multiply the log odds of another analysis.
_ALTERNATIVES_WEIGHT = 0.35
_TAGGER_WEIGHT = 0.35
_VERSE_WEIGHT = -1.3  # in verse the tagger's distribution is flattened, so other tags always have much mass
_CONTENT_WEIGHT = 0.5
_AMBIGUOUS_CLASS_WEIGHT = 0.5  # the lexicon has both a content and a function analysis
_RARE_WEIGHT = 0.5
_CAPITAL_WEIGHT = 1.0
_GUESSED_WEIGHT = 1.2
_SINGLE_LETTER_WEIGHT = 2.0


class Uncertainty(NamedTuple):
    """A doubtful word's error probability, its best alternative analysis, and the reason."""

    error_probability: float
    best_alternative: Analysis
    reason: str


def estimate_uncertainty(
    word: str,
    options: Sequence[AnalysisOption],
    probabilities: Sequence[float],
    best_index: int,
    upos_probabilities: Mapping[str, float],
    has_lexical_capital: bool,
    is_verse: bool,
) -> Uncertainty | None:
    """Estimate the probability that the selected analysis of ``word`` is wrong.

    Ambiguity among function words changes no result, and is ignored.

    Args:
        word: The word form.
        options: Its possible analyses.
        probabilities: The probability of each option in context.
        best_index: The index of the selected option.
        upos_probabilities: The probability of each part of speech according to the tagger alone.
        has_lexical_capital: Whether the word has a capital that its position does not explain.
        is_verse: Whether the text is verse.

    Returns:
        None if the probability is below ``ERROR_PROBABILITY_THRESHOLD``.
    """
    _, selected, source = options[best_index]
    is_content = selected.upos in CONTENT_UPOS
    alternatives = [
        (probability, analysis, option_source)
        for probability, (_, analysis, option_source) in zip(probabilities, options, strict=True)
        if (is_content or analysis.upos in CONTENT_UPOS)
        and (analysis.upos, analysis.lemma) != (selected.upos, selected.lemma)
    ]
    other_tags = {
        upos: probability
        for upos, probability in upos_probabilities.items()
        if upos != selected.upos and (is_content or upos in CONTENT_UPOS)
    }
    lexicon_classes = {
        analysis.upos in CONTENT_UPOS
        for _, analysis, option_source in options
        if option_source is AnalysisSource.LEXICON and analysis.upos != "AUX"
    }
    is_rare = is_content and not is_in_modern_use(selected.lemma)
    is_capitalized = has_lexical_capital and is_content and selected.upos != "PROPN"
    is_guessed = is_content and source is AnalysisSource.GUESSED
    is_respelled = not is_content and selected.upos != "AUX" and source is AnalysisSource.RULE
    is_single_letter = len(word) == 1 and word.lower() not in "aeèio"
    odds = math.exp(
        _ALTERNATIVES_WEIGHT * _compute_log_odds(sum(probability for probability, _, _ in alternatives))
        + _TAGGER_WEIGHT * _compute_log_odds(sum(other_tags.values()))
        + _VERSE_WEIGHT * is_verse
        + _CONTENT_WEIGHT * is_content
        + _AMBIGUOUS_CLASS_WEIGHT * (len(lexicon_classes) == 2)
        + _RARE_WEIGHT * is_rare
        + _CAPITAL_WEIGHT * is_capitalized
        + _GUESSED_WEIGHT * (is_guessed or is_respelled)
        + _SINGLE_LETTER_WEIGHT * is_single_letter
    )
    error_probability = odds / (1 + odds)
    if error_probability < ERROR_PROBABILITY_THRESHOLD:
        return None

    # Only a capitalized word can be a proper noun.
    possible_tags = (upos for upos in other_tags if upos != "PROPN" or word[0].isupper())
    other_upos = max(possible_tags, key=other_tags.__getitem__)
    # An improbable analysis is reported only if it is another lemma, or has the tagger's part of speech.
    reportable_alternatives = [
        (probability, analysis)
        for probability, analysis, option_source in alternatives
        if probability >= _MIN_ALTERNATIVE_PROBABILITY
        or (option_source is not AnalysisSource.GUESSED and analysis.upos in (other_upos, selected.upos))
    ]
    best_alternative_probability, best_alternative = max(
        reportable_alternatives, key=lambda alternative: alternative[0], default=(0.0, Analysis(other_upos))
    )
    tagger_disagrees = other_tags[other_upos] > upos_probabilities.get(selected.upos, 0)
    reasons = {
        "no dictionary has it in this part of speech": is_guessed,
        "it is read as another spelling of a function word": is_respelled,
        "it is a single letter": is_single_letter,
        "it has a capital, and may be a name": is_capitalized,
        "it is read as an old or derived form": is_content and source is AnalysisSource.RULE,
        f"the tagger takes it for {other_upos}": tagger_disagrees,
        "it has another reading that fits": best_alternative_probability >= _MIN_ALTERNATIVE_PROBABILITY,
        "it is a rare word": is_rare,
    }
    reason = "; ".join(text for text, applies in reasons.items() if applies)
    return Uncertainty(
        error_probability, best_alternative, reason or "the tagger is unsure of its part of speech"
    )


def flag_possible_proper_noun(
    word: str, analysis: Analysis, previous_analysis: Analysis | None
) -> Uncertainty | None:
    """Return an uncertainty if ``word``, lowercased at the start of a verse line, may be a proper noun.

    It may if running text mostly capitalizes it (Angelica), or if ``analysis`` is a singular noun and
    ``previous_analysis``, the analysis of the word before it, is no determiner, adjective or numeral (Amore).
    """
    is_mostly_capitalized = analysis.upos in ("NOUN", "ADJ") and (get_capital_odds(word) or 0) > 1
    is_introduced = previous_analysis is not None and previous_analysis.upos in ("DET", "ADJ", "NUM")
    is_bare_noun = analysis.upos == "NOUN" and "Number=Plur" not in analysis.feats and not is_introduced
    if not (is_mostly_capitalized or is_bare_noun):
        return None
    reason = "it lost its capital at the start of a line, and may be a name"
    return Uncertainty(ERROR_PROBABILITY_THRESHOLD, Analysis("PROPN", word.capitalize()), reason)


def _compute_log_odds(probability: float) -> float:
    return math.log((probability + 0.001) / (1.001 - probability))
