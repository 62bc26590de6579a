"""The fields of a sentence, and the column headers that users give them."""

import re
import unicodedata
from collections.abc import Mapping

SENTENCE_FIELDS = {
    "id": "The sentence's name in the results.",
    "genre": "Any label, such as poetry or news.",
    "noncanonical": "The sentence in its marked order.",
    "canonical": "The same words in canonical order.",
    "text": "A sentence that stands alone.",
    "targets": "The words to mask, in place of the content words; `sera#2` is the second sera.",
    "before": "The text before the sentence, never masked.",
    "after": "The text after the sentence, never masked.",
    "construction": "The marked construction; several are separated by semicolons.",
    "source": "Where the sentence comes from.",
    "analysis": "Your own analysis of a word, as in `portami: VERB portare Mood=Imp`.",
    "alternatives": "Other fillers for the only region or the only target, separated by semicolons.",
    "fields": "Your own columns, as in `{structure: OVS, item: 3}`.",
}

_ORDER_PATTERN = (
    "{0}|{0}(?:order|wordorder|sentence|version|text|form)|(?:ordine|frase|versione|forma|testo){0}"
)
FIELD_HEADER_PATTERNS = {  # each is matched against a normalized header
    "id": "ids?|(?:sentence|sent|pair|item)id|id(?:frase|coppia)|identifi(?:er|cativo|catore)|codice",
    "genre": "genres?|gener[ei]|generetestuale|textgenre",
    "noncanonical": _ORDER_PATTERN.format("(?:noncanonic(?:al|[ao]|i|he)|marked|marcat[ao])"),
    "canonical": _ORDER_PATTERN.format("(?:canonic(?:al|[ao]|i|he)|unmarked|nonmarcat[ao])"),
    "text": "texts?|test[oi]|sentences?|fras[ei]",
    "targets": "targets?|targetwords?|(?:parol[ae])?(?:target|bersagli?o?)|obiettiv[oi]|paroledamascherare",
    "before": "(?:text|context)?before|(?:testo|contesto)?(?:prima|precedente)|leftcontext|contestosinistro",
    "after": "(?:text|context)?after|(?:testo|contesto)?(?:dopo|successivo|seguente)|rightcontext|"
    "contestodestro",
    "construction": "constructions?|costruzion[ei]|costrutt[oi]",
    "source": "sources?|font[ei]",
    "analysis": "analys[ie]s|analisi|overrides?",
    "alternatives": "alternatives?",
}


def normalize_header(header: str) -> str:
    """Return ``header`` in lower case, without accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", header[:100]).lower())


def normalize_for_comparison(text: str) -> str:
    """Normalize the case, spaces and apostrophes of ``text``, for comparing the config with a sheet."""
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").casefold().split())


def match_header_to_field(header: str, patterns: Mapping[str, str] = FIELD_HEADER_PATTERNS) -> str | None:
    """Return the key of ``patterns`` that matches ``header``, or None.

    A remark in brackets is ignored if the whole header has no match, so ``Non-canonical``, ``Frase (non
    canonica)`` and ``Fonte (se nota)`` all match.
    """
    for text in (header, re.sub(r"(?<=\w)\s*[(\[][^()\[\]]*[)\]]", "", header[:100])):
        normalized = normalize_header(text)
        for field, pattern in patterns.items():
            if normalized and re.fullmatch(pattern, normalized):
                return field
    return None
