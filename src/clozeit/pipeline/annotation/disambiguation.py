"""Disambiguation of a sentence's analyses with a linear chain of adjacency constraints."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from clozeit.italian.orthography.words import split_word_forms
from clozeit.italian.syntax import adjacency
from clozeit.italian.syntax.adjacency import SyntacticRole

_PAUSE_PATTERN = re.compile(r"[,;:!?]|(?<!\.)\.(?!\.)")  # not an ellipsis, which can follow any word

SyntacticRoles = tuple[SyntacticRole, ...]


def compute_analysis_probabilities(
    text: str, roles: Sequence[SyntacticRoles], weights: Sequence[np.ndarray], is_verse: bool
) -> list[np.ndarray]:
    """Return, for each word form of ``text``, the marginal probability of each of its analyses.

    Args:
        text: The sentence.
        roles: For each word form, the syntactic role of each analysis.
        weights: For each word form, the unnormalized weight of each analysis.
        is_verse: Whether to skip the constraint on the first two words, which applies only to prose.
    """
    forms = split_word_forms(text)
    ends = [*(form.start for form in forms[1:]), len(text)]
    separators = [text[form.end : end] for form, end in zip(forms, ends, strict=True)]
    adjoins_next = [not separator.strip(" '") for separator in separators[:-1]] + [False]
    emissions = list(weights)
    for index, form in enumerate(forms):
        if _PAUSE_PATTERN.search(separators[index]):
            factors = [adjacency.score_before_punctuation(word_role) for word_role in roles[index]]
            emissions[index] = emissions[index] * factors
        if form.word.lower() in adjacency.STATO_FORMS:
            factors = [
                adjacency.score_stare_complement(word_role, text[form.end :]) for word_role in roles[index]
            ]
            emissions[index] = emissions[index] * factors
    # A coordinating conjunction is no node of the chain: it labels the edge between its two neighbors.
    is_coordinator = [
        index > 0
        and form.word.lower() in adjacency.COORDINATING_CONJUNCTIONS
        and adjoins_next[index - 1]
        and adjoins_next[index]
        for index, form in enumerate(forms)
    ]
    chain = [index for index in range(len(forms)) if not is_coordinator[index]]
    transitions = []
    for left, right in pairwise(chain):
        adjacent_rule = adjacency.score_adjacency if adjoins_next[left] else _score_unconstrained
        rule = adjacent_rule if right == left + 1 else adjacency.score_coordination
        transition = _build_transition_matrix(rule, roles[left], roles[right])
        if (left, right) == (0, 1) and adjoins_next[0] and not is_verse:
            transition = transition * _build_transition_matrix(
                adjacency.score_sentence_start, roles[0], roles[1]
            )
        transitions.append(transition)
    marginals = _compute_marginals([emissions[index] for index in chain], transitions)
    by_index = dict(zip(chain, marginals, strict=True))
    return [
        emission / emission.sum() if is_coordinator[index] else by_index[index]
        for index, emission in enumerate(emissions)
    ]


def _compute_marginals(emissions: list[np.ndarray], transitions: list[np.ndarray]) -> list[np.ndarray]:
    """Run the forward-backward algorithm."""
    forward = [emissions[0] / emissions[0].sum()]
    for transition, emission in zip(transitions, emissions[1:], strict=True):
        unnormalized = (forward[-1] @ transition) * emission
        forward.append(unnormalized / unnormalized.sum())
    marginals = [forward[-1]]
    backward = np.ones(len(emissions[-1]))
    for index in reversed(range(len(transitions))):
        backward = transitions[index] @ (emissions[index + 1] * backward)
        backward /= backward @ forward[index]
        marginals.append(forward[index] * backward)
    return marginals[::-1]


def _score_unconstrained(left: SyntacticRole, right: SyntacticRole) -> float:
    return 1.0


@lru_cache(maxsize=100_000)
def _build_transition_matrix(
    rule: Callable[[SyntacticRole, SyntacticRole], float], left: SyntacticRoles, right: SyntacticRoles
) -> np.ndarray:
    return np.array(
        [[rule(left_role, right_role) for right_role in right] for left_role in left], dtype=float
    )
