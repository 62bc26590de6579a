"""The user's analysis of a word, completed from the tagger's analysis and the lexicon."""

from dataclasses import replace

from clozeit.italian.morphology.analysis_options import list_analysis_options
from clozeit.italian.morphology.features import count_feature_conflicts
from clozeit.italian.morphology.lexicon import load_lexicon
from clozeit.schema.records import Analysis


def apply_override(word: str, tagged: Analysis, override: Analysis, is_verse: bool) -> Analysis:
    """Return the ``tagged`` analysis of ``word`` with the non-empty fields of ``override``.

    If the two conflict, the other fields come from the lexicon's analysis that matches ``override``.
    ``is_verse`` selects the lexicon's weights for verse.
    """

    def matches_override(analysis: Analysis) -> bool:
        has_same_lexeme = override.upos in ("", analysis.upos) and override.lemma in ("", analysis.lemma)
        return has_same_lexeme and not count_feature_conflicts(override.feats, analysis.feats)

    base = tagged
    if not matches_override(tagged):
        same_upos_first = sorted(
            _rank_analyses(word, is_verse), key=lambda analysis: analysis.upos != tagged.upos
        )
        unknown = Analysis(override.upos, word if override.upos == "PROPN" else word.lower())
        fallback = tagged if override.upos in ("", tagged.upos) else unknown
        base = next(filter(matches_override, same_upos_first), fallback)
    upos = override.upos or base.upos
    deprel = override.deprel or (tagged.deprel if upos == tagged.upos else "dep")
    lemma = override.lemma or base.lemma
    return replace(tagged, upos=upos, lemma=lemma, feats=override.feats or base.feats, deprel=deprel)


def clear_stale_fields(word: str, tagged: Analysis, correction: Analysis, is_verse: bool) -> Analysis:
    """Return ``correction``, an edited row of doubtful_words.csv, without the fields that the edit outdated.

    The row was prefilled with the ``tagged`` analysis of ``word``. A user who changes one cell does not
    thereby confirm the old lemma and features. ``is_verse`` selects the lexicon's weights for verse.
    """
    has_new_upos = correction.upos not in ("", tagged.upos)
    possible_lexemes = {(analysis.upos, analysis.lemma) for analysis in _rank_analyses(word, is_verse)}
    is_possible = (correction.upos, correction.lemma) in possible_lexemes
    if has_new_upos and correction.lemma == tagged.lemma and not is_possible:
        correction = replace(correction, lemma="")
    is_changed = has_new_upos or correction.lemma not in ("", tagged.lemma)
    return replace(correction, feats="") if is_changed and correction.feats == tagged.feats else correction


def _rank_analyses(word: str, is_verse: bool) -> list[Analysis]:
    """Return the lexicon's analyses of ``word``, the most probable first."""
    _, options = list_analysis_options(load_lexicon(), word, word[0].isupper(), is_verse)
    return [option.analysis for option in sorted(options, key=lambda option: -option.weight)]
