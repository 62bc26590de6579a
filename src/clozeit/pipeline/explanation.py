"""A word's ``explanation``: its cause and the decomposition of its surprisal, in words."""

from typing import Any

import pandas as pd

from clozeit.core.messages import format_enumeration
from clozeit.schema.measures import PRIOR_ERROR_BITS

_COLUMNS = [
    *("cause", "hit", "n_pieces", "pieces_differ", "band", "lemma_band", "frequency_absent"),
    *(
        "surprisal_bits",
        "frequency_surprisal_bits",
        "prior_bits",
        "vocabulary_bits",
        "gain_bits",
        "order_bits",
    ),
]
_HIGH_SURPRISAL_BITS = 10  # one chance in a thousand
_MIN_SECONDARY_PROPORTION = 0.5  # of the leading cause's excess, for another cause to be named


def format_explanations(words: pd.DataFrame, excess: pd.DataFrame) -> pd.Series:
    """Return the explanation of each of ``words``. ``excess`` has the bits that each cause adds to it."""
    # Python objects are faster to iterate over than Arrow strings.
    rows = zip(words[_COLUMNS].astype(object).itertuples(), excess.to_dict("records"), strict=True)
    texts = [
        f"{_format_cause(word, word_excess)}. {_format_decomposition(word)}" for word, word_excess in rows
    ]
    return pd.Series(texts, words.index, dtype="str")


def _format_cause(word: Any, excess: dict[Any, float]) -> str:
    if word.cause == "none":
        return _format_easy_word(word)
    difficulty = "Hard" if word.surprisal_bits > _HIGH_SURPRISAL_BITS else "Somewhat hard"
    ranked_causes = sorted(excess, key=lambda cause: -excess[cause])
    threshold = max(PRIOR_ERROR_BITS, _MIN_SECONDARY_PROPORTION * excess[ranked_causes[0]])
    reasons = [_REASON_FORMATTERS[cause](word) for cause in ranked_causes if excess[cause] > threshold]
    if word.cause != "mixed":
        secondary = f", and also because {format_enumeration(reasons[1:])}" if reasons[1:] else ""
        return f"{difficulty} mostly because {reasons[0]}{secondary}"
    if len(reasons) < 2:
        return f"{difficulty}, and no one cause stands out"
    return f"{difficulty} for several reasons: {'; '.join(reasons)}"


def _format_easy_word(word: Any) -> str:
    if word.hit and word.surprisal_bits > _HIGH_SURPRISAL_BITS:
        return "Among the model's candidates, although it gives this exact form little probability"
    if word.hit:
        return "Among the model's candidates"
    if word.n_pieces > 1:
        return f"Expected by the model, but no one-token candidate can match its {word.n_pieces} tokens"
    return "Fairly likely for the model, but not among its candidates"


def _format_rarity(word: Any) -> str:
    subject = "this form" if word.lemma_band == "HIGH" else "it"
    if word.frequency_absent:
        return f"{subject} is too rare for the frequency list"
    adjective = "rare" if word.band == "VERY_LOW" else "uncommon"
    if pd.isna(word.frequency_surprisal_bits):
        return f"{subject} is {adjective}"
    inverse_frequency = float(f"{2**word.frequency_surprisal_bits:.2g}")
    return f"{subject} is {adjective} (one word in {inverse_frequency:,.0f})"


def _format_vocabulary(word: Any) -> str:
    if word.n_pieces > 1:
        return f"the model splits it into {word.n_pieces} subword tokens"
    return "the model expects this form less than its frequency suggests"


def _format_context(word: Any) -> str:
    # A prior below the word's frequency may be too low, and then shows a loss where there is none.
    shortfall = word.vocabulary_bits if word.vocabulary_bits < 0 else 0.0
    if word.gain_bits - shortfall < -PRIOR_ERROR_BITS:
        return "it is less expected here than in an unrelated sentence"
    if word.gain_bits <= PRIOR_ERROR_BITS:
        return "the context gives no clear help"
    return "the context helps only in part"


def _format_order(word: Any) -> str:
    return "the word order is marked" + (", which also changes its tokens" if word.pieces_differ else "")


_REASON_FORMATTERS = {
    "rarity": _format_rarity,
    "vocabulary": _format_vocabulary,
    "context": _format_context,
    "order": _format_order,
}


def _format_decomposition(word: Any) -> str:
    if pd.isna(word.vocabulary_bits):
        prior = f"{word.prior_bits:.1f} for its frequency and the vocabulary"
        prior += ", which a list of ranks cannot tell apart"
    else:
        is_split = word.n_pieces > 1 and word.vocabulary_bits > 0
        vocabulary = f"its {word.n_pieces} tokens" if is_split else "the model's vocabulary"
        sign = "plus" if word.vocabulary_bits >= 0 else "less"
        prior = f"{word.frequency_surprisal_bits:.1f} for its frequency, "
        prior += f"{sign} {abs(word.vocabulary_bits):.1f} for {vocabulary}"
    if word.gain_bits >= 0:
        context = f"less {word.gain_bits:.1f} that the context saves"
    else:
        context = f"plus {-word.gain_bits:.1f} that the context costs"
    text = f"Its {word.surprisal_bits:.1f} bits are {prior}, {context}."
    if pd.notna(word.order_bits):
        text += f" In the canonical order it has {abs(word.surprisal_bits - word.order_bits):.1f} bits."
    return text
