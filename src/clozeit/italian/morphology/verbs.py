"""Italian conjugation: the mapping between verb forms and the cells of their paradigms."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from clozeit.italian.morphology.nominals import FEATURES_BY_ENDING
from clozeit.italian.resources.data_files import load_module_data

INFINITIVE, GERUND = "VerbForm=Inf", "VerbForm=Ger"


def _build_finite_cells(mood: str, tense: str) -> list[str]:
    persons = [(number, person) for number in ("Sing", "Plur") for person in "123"]
    return [
        f"Mood={mood}|Number={number}|Person={person}|Tense={tense}|VerbForm=Fin"
        for number, person in persons
    ]


_CELLS_BY_TENSE = {
    "present": _build_finite_cells("Ind", "Pres"),
    "subjunctive": _build_finite_cells("Sub", "Pres"),
    "imperative": _build_finite_cells("Imp", "Pres"),
    "imperfect": _build_finite_cells("Ind", "Imp"),
    "preterite": _build_finite_cells("Ind", "Past"),
    "past subjunctive": _build_finite_cells("Sub", "Imp"),
    "future": _build_finite_cells("Ind", "Fut"),
    "conditional": _build_finite_cells("Cnd", "Pres"),
    "participle": [f"{feats}|Tense=Past|VerbForm=Part" for feats in FEATURES_BY_ENDING.values()],
    "present participle": [f"Number={number}|Tense=Pres|VerbForm=Part" for number in ("Sing", "Plur")],
    "gerund": [GERUND],
    "infinitive": [INFINITIVE],
}
PAST_PARTICIPLE = _CELLS_BY_TENSE["participle"][0]

_CONJUGATION_TABLES = load_module_data(__file__)
_FUTURE_ENDINGS, _STRONG_ENDINGS = _CONJUGATION_TABLES["future"], _CONJUGATION_TABLES["strong"]

# Contracted infinitives conjugate on their Latin stem.
_UNCONTRACTED_INFINITIVES = {
    "porre": "ponere",
    "durre": "ducere",
    "trarre": "traere",
    "bere": "bevere",
    "fare": "facere",
}
_STRESSED_FORMS = {"fa": "fà", "fo": "fò", "sta": "stà", "sto": "stò", "do": "dò"}  # after a prefix: rifà


def analyze_paradigm(lemma: str, forms: Iterable[str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Assign the attested ``forms`` of the verb ``lemma`` to the cells of its paradigm.

    Returns:
        The feature strings of each attested form, and those of each form that the rules add. A form that
        fills no cell (amarlo, amar) is in neither mapping.
    """
    attested = {*forms, lemma}
    model, prefix = _find_irregular_model(lemma, attested)
    irregular_rows = _CONJUGATION_TABLES["irregular"].get(model, {})
    full_infinitive = _expand_infinitive(lemma, attested)
    regular_forms = _generate_regular_forms(full_infinitive, lemma)

    cells_by_form: defaultdict[str, list[str]] = defaultdict(list, {lemma: [INFINITIVE]})
    for ending, cell in (
        *iter_paradigm_cells(irregular_rows),
        *iter_paradigm_cells(_CONJUGATION_TABLES["poetic"].get(lemma, {})),
    ):
        cells_by_form[prefix + ending].append(cell)
        if prefix and ending in _STRESSED_FORMS:
            cells_by_form[prefix + _STRESSED_FORMS[ending]].append(cell)
    filled_cells = {cell for row in irregular_rows for cell in _CELLS_BY_TENSE[row]}
    for form, cell in regular_forms:
        if form in attested and cell not in filled_cells:
            cells_by_form[form].append(cell)
    unmatched_forms = {
        form for form in attested - cells_by_form.keys() if not _has_enclitic(form, cells_by_form)
    }
    for form, cell in (
        _analyze_strong_forms(unmatched_forms, attested)
        if full_infinitive[-3] != "a" or irregular_rows
        else ()
    ):
        if cell not in filled_cells and cell not in cells_by_form[form]:
            cells_by_form[form].append(cell)

    filled_cells.update(cell for cells in cells_by_form.values() for cell in cells)
    missing_cells: defaultdict[str, list[str]] = defaultdict(list)
    for form, cell in regular_forms:
        if cell not in filled_cells:
            missing_cells[form].append(cell)
    for form, cell in _generate_family_forms(lemma):
        if cell not in cells_by_form.get(form, ()) and not irregular_rows:
            missing_cells[form].append(cell)
    return {form: cells for form, cells in cells_by_form.items() if cells}, dict(missing_cells)


def _generate_family_forms(lemma: str) -> Iterator[tuple[str, str]]:
    for ending, stems in _CONJUGATION_TABLES["families"].items():
        if lemma.endswith(ending):
            for stem, rows in zip(
                stems.split(), (_STRONG_ENDINGS["preterite"], _STRONG_ENDINGS["participle"]), strict=True
            ):
                full_stem = lemma.removesuffix(ending) + stem
                yield from (
                    (full_stem + cell_ending, cell) for cell_ending, cell in iter_paradigm_cells(rows)
                )
            return


def _find_irregular_model(lemma: str, attested: set[str]) -> tuple[str, str]:
    """Return the irregular verb that ``lemma`` is or follows (rifare, but not tuffare), and its prefix."""
    for model, diagnostic_form in (
        ("fare", "fatto"),
        ("dire", "detto"),
        ("stare", "stette"),
        ("dare", "diede"),
    ):
        prefix = lemma.removesuffix(model)
        if prefix != lemma and prefix + diagnostic_form in attested:
            return model, prefix
    return lemma, ""


def _expand_infinitive(lemma: str, attested: set[str]) -> str:
    for contracted, uncontracted in (*_UNCONTRACTED_INFINITIVES.items(), ("dire", "dicere")):
        full_infinitive = lemma.removesuffix(contracted) + uncontracted
        if lemma.endswith(contracted) and (
            contracted.endswith("rre") or full_infinitive[:-2] + "va" in attested
        ):
            return full_infinitive
    return lemma


def iter_paradigm_cells(rows: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield (form, feats) for each form in ``rows``, whose format verbs.toml describes."""
    for name, row in rows.items():
        for variants, cell in zip(row.split(), _CELLS_BY_TENSE[name], strict=False):
            yield from ((variant, cell) for variant in variants.split("/") if variant != "-")


@cache
def _list_regular_endings(vowel: str) -> list[tuple[str, str]]:
    return list(iter_paradigm_cells(_CONJUGATION_TABLES["regular"][vowel]))


def _generate_regular_forms(full_infinitive: str, lemma: str) -> list[tuple[str, str]]:
    stem, vowel = full_infinitive[:-3], full_infinitive[-3]
    if vowel not in _CONJUGATION_TABLES["regular"]:
        return []
    endings = _list_regular_endings(vowel)
    future_endings = list(iter_paradigm_cells(_FUTURE_ENDINGS))
    if vowel != "a":
        return [(stem + ending, cell) for ending, cell in endings] + [
            (lemma[:-1] + ending, cell) for ending, cell in future_endings
        ]
    endings = endings + [("er" + ending, cell) for ending, cell in future_endings]
    return [(form, cell) for ending, cell in endings for form in _join_first_conjugation(stem, ending)]


def infer_regular_infinitives(form: str) -> Iterator[tuple[str, str]]:
    """Yield (infinitive, feats) for each verb of which ``form`` would be a regular form."""
    for vowel in _CONJUGATION_TABLES["regular"]:
        for ending, cell in _list_regular_endings(vowel):
            if form.endswith(ending) and len(form) > len(ending) + 2:
                yield f"{form.removesuffix(ending)}{vowel}re", cell


def infer_verb_analyses(form: str) -> Iterator[tuple[str, str]]:
    """Yield each (infinitive, feats) that the longest ending of the out-of-lexicon ``form`` suggests."""
    if match := re.fullmatch(f"(.{{2,}}[aei]r)(?:e|{_ENCLITIC_PATTERN.pattern})?", form):
        yield match[1] + "e", INFINITIVE
        return
    analyses = [
        *infer_regular_infinitives(form),
        *(infer_regular_infinitives(form + "o") if form.endswith("n") else ()),
    ]
    min_length = min((len(lemma) for lemma, _ in analyses), default=0)
    yield from (analysis for analysis in analyses if len(analysis[0]) == min_length)


def _join_first_conjugation(stem: str, ending: str) -> tuple[str, ...]:
    """Return the first-conjugation spellings of ``stem`` + ``ending``: cerchi, mangerò, studi but invii."""
    if ending[0] in "ie" and stem.endswith(("c", "g")):
        return (f"{stem}h{ending}",)
    if stem.endswith("i") and (ending[0] == "i" or (ending[0] == "e" and stem.endswith(("ci", "gi")))):
        return stem[:-1] + ending, stem + ending
    return (stem + ending,)


def strip_reflexive_clitic(lemma: str) -> str:
    """Return ``lemma`` without -si. Treebanks use the bare infinitive of a pronominal verb: accorgere."""
    return lemma.removesuffix("si") + "e" if lemma.endswith("rsi") else lemma


def can_take_enclitics(feats: str) -> bool:
    """Return True if a verb form with ``feats`` takes enclitics in modern Italian."""
    return "VerbForm=Fin" not in feats or "Mood=Imp" in feats


def _has_enclitic(form: str, cells_by_form: dict[str, list[str]]) -> bool:
    return any(
        can_take_enclitics(cell) for host in iter_enclitic_hosts(form) for cell in cells_by_form.get(host, ())
    )


def _analyze_strong_forms(forms: set[str], attested: set[str]) -> Iterator[tuple[str, str]]:
    """Yield (form, feats) for forms with an irregular stem, identified by an ending unique to one tense."""
    future_stems = {form[:-4] for form in forms if form.endswith("ranno")}
    preterite_stems = {form[:-3] for form in forms if form.endswith("ero") and form[:-6] not in future_stems}
    participle_stems = {form[:-1] for form in forms if re.search("[st][oa]$", form)}
    participle_stems = {stem for stem in participle_stems if not {stem + "ono", stem + "ano"} & attested}
    matched_forms = set()
    tenses = (
        (future_stems, _FUTURE_ENDINGS),
        (preterite_stems, _STRONG_ENDINGS["preterite"]),
        (participle_stems, _STRONG_ENDINGS["participle"]),
    )
    for stems, rows in tenses:
        for stem in sorted(stems):
            for ending, cell in iter_paradigm_cells(rows):
                matched_forms.add(stem + ending)
                yield stem + ending, cell
    present_endings = sorted(iter_paradigm_cells(_STRONG_ENDINGS["present"]), key=lambda pair: -len(pair[0]))
    for form in sorted(forms - matched_forms):
        longest_ending = next((ending for ending, _ in present_endings if form.endswith(ending)), None)
        yield from ((form, cell) for ending, cell in present_endings if ending == longest_ending)


_ENCLITIC_PATTERN = re.compile(
    r"((?:me|te|se|ce|ve|glie)(?:l[oaie]|ne)|(?:mi|ti|ci|vi|gli)si|[mtscv]i|gli|l[oaie]|ne)$"
)


def iter_enclitic_hosts(form: str) -> Iterator[str]:
    """Yield each possible host of enclitics at the end of ``form``: dirglielo -> dire, parvemi -> parve."""
    for start in range(2, len(form) - 1):
        if _ENCLITIC_PATTERN.match(form, start):
            host = form[:start]
            if host[-1] == form[start]:  # a stressed vowel doubles the pronoun's consonant: levossi
                yield host[:-2] + host[-2].translate(str.maketrans("aeio", "àéìò"))
                if len(host) <= 4 and host[-2] == "a":  # fammi, stacci
                    yield host[:-1]
            elif host[-1] == "r":
                yield from (host + "e", host + "re", host + "o")
            elif host[-1] in "nm":
                yield host + "o"
            elif host[-1] in "aeiou":
                yield host
                if host in ("da", "di") and form.startswith("gli", start):  # gli never doubles: digli
                    yield host[0] + host[1].translate(str.maketrans("ai", "àì"))
