import math

import pytest

from clozeit.config.schema import ScoreWeights
from clozeit.pipeline.scoring.candidate_scores import (
    build_target,
    build_weight_matrix,
    format_reason,
    score_candidates,
)
from clozeit.schema.records import Analysis

FEMININE = "Gender=Fem|Number=Sing"
FINITE = "Mood=Ind|Number=Sing|Person=3|Tense=Pres|VerbForm=Fin"
NEVE = ("neve", Analysis("NOUN", "neve", FEMININE, "nsubj"), FEMININE)
SCENDE = ("scende", Analysis("VERB", "scendere", FINITE, "root"), "Number=Sing|Person=3")
LENTA = ("lenta", Analysis("ADJ", "lento", FEMININE, "amod"), FEMININE)


def score_candidate(target, candidate, **options):
    candidate_scores = score_candidates(
        [build_target(*target, **options)], [candidate], build_weight_matrix([ScoreWeights()])
    )
    return (
        *candidate_scores.components[0],
        candidate_scores.scores[0, 0],
        format_reason(candidate_scores.reasons[0]),
    )


@pytest.mark.parametrize(
    ("target", "candidate", "morphological", "syntactic"),
    [
        (NEVE, "pioggia", 1, 1),
        (NEVE, "città", 1, 1),
        (NEVE, "piogge", 0.5, 0.5),
        (NEVE, "alberi", 0, 0.25),
        (NEVE, "Milano", 0, 0.5),
        (NEVE, "di", 0, 0),
        (NEVE, "che", 0, 0),
        (SCENDE, "cade", 1, 1),
        (SCENDE, "cadeva", 0.8, 1),
        (SCENDE, "cadono", 0.8, 0.5),
        (SCENDE, "cadendo", 0, 0.25),
        (SCENDE, "pioggia", 0.2, 0),
        (LENTA, "soave", 1, 1),
        (LENTA, "soavi", 0.5, 0.5),
        (LENTA, "lentamente", 0, 0),
    ],
)
def test_morphosyntactic_scores_match_expected_values(target, candidate, morphological, syntactic):
    actual = score_candidate(target, candidate)
    assert (actual[0], actual[2]) == pytest.approx((morphological, syntactic))


def test_deprel_determines_substitute_categories():
    word, analysis, agreement = LENTA
    predicate = (word, Analysis("ADJ", "lento", analysis.feats, "root"), agreement)
    assert score_candidate(LENTA, "pioggia")[2] == 0
    assert score_candidate(predicate, "pioggia")[2] == 0.5


def test_only_imposed_features_must_agree():
    assert score_candidate((*NEVE[:2], ""), "alberi")[2] == 1
    assert "does not agree" in score_candidate(NEVE, "alberi")[-1]


def test_components_come_from_one_analysis():
    # Fonda is the subjunctive of fondere and the indicative of fondare: the lemma or the mood, not both.
    fonde = ("fonde", Analysis("VERB", "fondere", FINITE, "root"), "")
    assert score_candidate(fonde, "fonda")[:2] == pytest.approx((0.8, 1))


def test_fixed_lemma_excludes_other_lemmas():
    colli = ("colli", Analysis("NOUN", "collo", "Gender=Masc|Number=Plur"), "")
    assert score_candidate(colli, "colle", is_lemma_fixed=False)[1] == 1
    assert score_candidate(colli, "colle", is_lemma_fixed=True)[1] == 0


def test_missing_features_come_from_the_lexicon():
    assert score_candidate(("neve", Analysis("NOUN", "neve"), ""), "piogge")[0] == 0.5


def test_undefined_component_counts_as_0_at_full_weight():
    *_, semantic_score, score, _ = score_candidate(
        ("xqzva", Analysis("NOUN", "xqzva", FEMININE), ""), "pioggia"
    )
    assert math.isnan(semantic_score)
    assert score == pytest.approx(0.15 + 0.15)
