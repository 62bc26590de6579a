"""The measures of a target. Each appears in ``tables/measures.csv``, the workbook and the report."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log2
from typing import Any

SCORE_COMPONENTS = ("morphological", "lexical", "syntactic", "semantic")  # of the linguistic score
BITS_UNIT, SCORE_UNIT, PROPORTION_UNIT = "bits", "score", "share of targets"
PRIOR_ERROR_BITS = 1.5  # approximate mean absolute error of a one-token word's prior against frequency


@dataclass(frozen=True)
class Measure:
    """A column of ``words.csv``. A stage computes it, unless ``formula`` derives it from other columns."""

    label: str
    unit: str
    meaning: str
    bounds: tuple[float, float] = (-inf, inf)
    formula: Callable[[Any], Any] | None = None
    direction: int = 0  # 1 if a higher value means a more expected word, and -1 if a lower one does
    depends_on_model: bool = True


MEASURES = {
    "surprisal_bits": Measure(
        "Surprisal",
        BITS_UNIT,
        "How unexpected the word is for the model. Each further bit halves its probability.",
        (0, inf),
        direction=-1,
    ),
    "hit": Measure(
        "Hit rate", PROPORTION_UNIT, "Whether the word is among the model's candidates.", (0, 1), direction=1
    ),
    "entropy_bits": Measure(
        "Entropy",
        BITS_UNIT,
        "How unsure the model is about the gap, whatever the word: 10 bits is like 1,024 equal choices.",
        (0, inf),
        direction=-1,
    ),
    "frequency_surprisal_bits": Measure(
        "Surprisal from frequency",
        BITS_UNIT,
        "How unexpected the word is for someone who knows only how common each word is.",
        (0, inf),
        direction=-1,
        depends_on_model=False,
    ),
    "context_bits": Measure(
        "Gain over frequency",
        BITS_UNIT,
        "The surprisal from frequency minus the model's surprisal.",
        formula=lambda words: words["frequency_surprisal_bits"] - words["surprisal_bits"],
        direction=1,
    ),
    "prior_bits": Measure(
        "Prior",
        BITS_UNIT,
        "The model's surprisal for the word when it knows no particular context.",
        (0, inf),
        direction=-1,
    ),
    "vocabulary_bits": Measure(
        "Cost of the vocabulary",
        BITS_UNIT,
        "The prior minus the surprisal from frequency: mostly the cost of splitting the word into tokens.",
        direction=-1,
    ),
    "gain_bits": Measure(
        "Saved by the context",
        BITS_UNIT,
        "The prior minus the word's surprisal in its sentence.",
        direction=1,
    ),
    "low_frequency": Measure(
        "Rare words",
        PROPORTION_UNIT,
        "Whether the word is outside the band of high frequency.",
        (0, 1),
        formula=lambda words: words["band"] != "HIGH",
        direction=-1,
        depends_on_model=False,
    ),
    "linguistic_score": Measure(
        "Linguistic score",
        SCORE_UNIT,
        "1 for a hit, or else the best candidate's likeness in form, lemma, syntax and meaning.",
        (0, 1),
        direction=1,
    ),
    "corrected_score": Measure(
        "Score corrected for chance",
        SCORE_UNIT,
        "The linguistic score on a scale where a hit is 1 and random words get 0.",
        (-inf, 1),
        direction=1,
    ),
}

# Measures of whole sentences, which a design may also compare.
SENTENCE_MEASURES = {
    "pll_word_l2r_bits": Measure(
        "Sentence log-likelihood",
        BITS_UNIT,
        "How likely the whole sentence is for the model. It is negative, and nearer 0 is likelier.",
        (-inf, 0),
        direction=1,
    ),
    "pll_original_bits": Measure(
        "Sentence log-likelihood, token by token",
        BITS_UNIT,
        "The same, with only one token masked at a time.",
        (-inf, 0),
        direction=1,
    ),
}
# Properties that affect difficulty in any condition, and so should be balanced across conditions.
CONFOUNDS = {
    "n_pieces": Measure("Tokens", "tokens", "Into how many subword tokens the model splits the words."),
    "length": Measure("Length", "letters", "The number of letters."),
    "word_forms": Measure("Words", "words", "The number of words in the sentence."),
    "pieces_per_word": Measure(
        "Tokens a word", "tokens", "Into how many subword tokens the model splits a target."
    ),
    "letters_per_word": Measure("Letters a word", "letters", "The number of letters in a target."),
    "zipf": Measure("Frequency", "Zipf units", "One unit more is a word ten times as common."),
    "log_rank": Measure(
        "Rank", "tenfold steps", "One step more is ten times as far down the frequency list."
    ),
}
# The column name of each per-word mean, in a design that has both totals and means.
PER_WORD_COLUMNS = {"n_pieces": "pieces_per_word", "length": "letters_per_word"}
PARTICIPANT_COMPARISON_MEASURES = (
    "surprisal_bits",
    "entropy_bits",
    "linguistic_score",
    "hit",
    "frequency_surprisal_bits",
)
# The measure that the report compares with participants' values, at each level of their data.
MAIN_MEASURES = {"token": "surprisal_bits", "sentence": "pll_word_l2r_bits", "gap": "surprisal_bits"}
SENTENCE_SURPRISAL = "sentence_surprisal_bits"  # a causal model's measure of word order
ALL_MEASURES = MEASURES | SENTENCE_MEASURES | CONFOUNDS
ALL_MEASURES[SENTENCE_SURPRISAL] = Measure(
    "Sentence's surprisal per word",
    BITS_UNIT,
    "For a causal model, minus the log-likelihood of the whole sentence, divided by its number of words.",
    (0, inf),
    direction=-1,
)


def select_frequency_column(words: Any) -> str:
    """Return the name of the column of ``words`` to use as the continuous frequency predictor.

    Both possible columns increase with rarity, and have a value for a word that the frequency list lacks.
    """
    return "frequency_surprisal_bits" if words["frequency_surprisal_bits"].notna().any() else "log_rank"


def compute_zipf(words: Any) -> Any:
    """Return the Zipf frequency of ``words`` from their bits, which words outside the list also have."""
    return 9 - words["frequency_surprisal_bits"] / log2(10)


def compute_measure(name: str, words: Any) -> Any:
    """Return the measure ``name`` for each row of the DataFrame ``words``."""
    formula = ALL_MEASURES[name].formula
    return formula(words) if formula else words[name]
