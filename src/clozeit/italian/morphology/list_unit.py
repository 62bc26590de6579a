"""Detection of whether the entries of a frequency list are word forms or lemmas."""

from collections.abc import Mapping
from typing import Literal

ListUnit = Literal["form", "lemma"]

# Lemmas, each with an inflected form that is about as common as the citation form, or more so.
_INFLECTED_FORMS = {
    "essere": "sono",
    "avere": "ha",
    "potere": "può",
    "dovere": "deve",
    "volere": "vuole",
    "andare": "va",
    "venire": "viene",
    "sembrare": "sembra",
    "anno": "anni",
    "mese": "mesi",
    "occhio": "occhi",
    "bambino": "bambini",
    "persona": "persone",
    "altro": "altri",
}
_PROBE_WORDS = {*_INFLECTED_FORMS, *_INFLECTED_FORMS.values()}
# A lemma list may contain an inflected form through a tagger error, but far less often than its lemma.
_MAX_LEMMA_TO_FORM_RATIO = 20


def detect_list_unit(values: Mapping[str, float], are_ranks: bool) -> tuple[ListUnit | None, str]:
    """Return the unit of a frequency list (None if undetermined), and the evidence as text.

    ``values`` maps each entry to its frequency, or to its rank if ``are_ranks`` is True.
    """
    weights = {word: 1 / values[word] if are_ranks else values[word] for word in _PROBE_WORDS & values.keys()}
    forms, bare_lemmas = [], []
    for lemma, form in _INFLECTED_FORMS.items():
        if _MAX_LEMMA_TO_FORM_RATIO * weights.get(form, 0) > weights.get(lemma, 0):
            forms.append(form)
        elif lemma in weights:
            bare_lemmas.append(lemma)
    if len(bare_lemmas) >= max(2, 5 * len(forms)):
        first, second = bare_lemmas[:2]
        return (
            "lemma",
            f"{first} and {second} without {_INFLECTED_FORMS[first]} and {_INFLECTED_FORMS[second]}",
        )
    if len(forms) >= 2:
        return "form", f"{forms[0]} and {forms[1]}"
    return None, ""
