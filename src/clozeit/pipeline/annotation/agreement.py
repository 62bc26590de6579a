"""The agreement features that a syntactic position imposes on any word that fills it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clozeit.italian.morphology.features import (
    count_feature_conflicts,
    disambiguate_features,
    format_features,
    parse_features,
)
from clozeit.italian.syntax.adjacency import requires_subject_agreement
from clozeit.schema.records import Analysis

_NOMINAL_FEATURES = ("Gender", "Number")
_VERBAL_FEATURES = ("Number", "Person")
_NUMBER_FEATURE = ("Number",)
_NOUN_TAGS = ("NOUN", "PROPN")

# The feats of a word in an agreement relation, and the names of the features that must agree.
AgreementConstraint = tuple[str, tuple[str, ...]]


class DependencyTree:
    """A sentence's ``analyses``, indexed by head."""

    def __init__(self, analyses: Sequence[Analysis]) -> None:
        self.analyses = analyses
        self._children: defaultdict[int | None, list[Analysis]] = defaultdict(list)
        for analysis in analyses:
            self._children[analysis.head].append(analysis)

    def compute_agreement(self, index: int) -> str:
        """Return the features imposed on the word at ``index``, as a feats string.

        A constraint that contradicts the word's features indicates a parse error, and is ignored.
        """
        word_feats = self.analyses[index].feats
        imposed_features: dict[str, frozenset[str]] = {}
        for feats, names in self._iter_constraints(index):
            agreement_features = {
                name: values
                for name, values in parse_features(feats).items()
                if name in names and len(values) == 1
            }
            if not count_feature_conflicts(word_feats, format_features(agreement_features)):
                imposed_features = agreement_features | imposed_features
        return format_features(imposed_features)

    def _get_dependents(self, index: int | None, *relations: str) -> list[Analysis]:
        children = self._children.get(index, []) if index is not None else []
        return [child for child in children if child.deprel.partition(":")[0] in relations]

    def _iter_subject_feats(self, index: int | None) -> Iterator[str]:
        for subject in self._get_dependents(index, "nsubj"):
            yield f"{subject.feats}|Person=3" if subject.upos in _NOUN_TAGS else subject.feats

    def _iter_constraints(self, index: int) -> Iterator[AgreementConstraint]:
        word = self.analyses[index]
        if word.upos in _NOUN_TAGS:
            yield from self._iter_noun_constraints(index)
            return
        is_finite = "VerbForm=Fin" in word.feats
        if not (is_finite or word.upos == "ADJ" or "VerbForm=Part" in word.feats):
            return
        # A conjunct without a subject inherits the constraints of the first conjunct.
        has_subject = self._get_dependents(index, "nsubj", "aux", "cop")
        if word.deprel == "conj" and word.head is not None and not has_subject:
            index = word.head
        if is_finite:
            yield from ((feats, _VERBAL_FEATURES) for feats in self._iter_subject_feats(index))
        else:
            yield from ((feats, _NOMINAL_FEATURES) for feats in self._iter_adjective_controller_feats(index))

    def _iter_noun_constraints(self, index: int) -> Iterator[AgreementConstraint]:
        word = self.analyses[index]
        # A case marker can contain an article (del).
        for modifier in self._get_dependents(index, "det", "case", "amod", "acl"):
            if "VerbForm=Fin" not in modifier.feats and modifier.deprel != "acl:relcl":
                yield modifier.feats, _NOMINAL_FEATURES
        is_subject = word.deprel.startswith("nsubj")
        if is_subject and word.head is not None and not self._get_dependents(index, "conj"):
            predicate = self.analyses[word.head]
            auxiliaries = self._get_dependents(word.head, "aux", "cop")
            finite_verbs = [verb for verb in (predicate, *auxiliaries) if "VerbForm=Fin" in verb.feats]
            yield from ((verb.feats, _NUMBER_FEATURE) for verb in finite_verbs)
            if predicate.upos == "ADJ" or (
                predicate.upos == "VERB" and requires_subject_agreement(auxiliaries)
            ):
                yield predicate.feats, _NOMINAL_FEATURES

    def _iter_adjective_controller_feats(self, index: int) -> Iterator[str]:
        """Yield the feats with which the adjective or participle at ``index`` must agree."""
        word = self.analyses[index]
        auxiliaries = self._get_dependents(index, "aux", "cop")
        if auxiliaries and not requires_subject_agreement(auxiliaries):  # ha letto
            yield "Gender=Masc|Number=Sing"
        elif auxiliaries or self._get_dependents(index, "nsubj"):
            yield from self._iter_subject_feats(index)
            yield from (auxiliary.feats for auxiliary in auxiliaries)
        elif word.deprel in ("amod", "acl") and word.head is not None:
            yield self.analyses[word.head].feats
            yield from (article.feats for article in self._get_dependents(word.head, "det", "case"))
        elif word.deprel.startswith(("xcomp", "advcl")):  # la neve scende lenta
            yield from self._iter_subject_feats(word.head)
            yield from (noun.feats for noun in self._get_dependents(word.head, "obj"))
        else:
            yield from (article.feats for article in self._get_dependents(index, "det", "case"))


def resolve_ambiguous_features(analyses: Sequence[Analysis]) -> tuple[Analysis, ...]:
    """Return ``analyses`` with ambiguous gender and number resolved by agreement (le crisi)."""
    tree = DependencyTree(analyses)
    return tuple(
        replace(word, feats=disambiguate_features(word.feats, tree.compute_agreement(index)))
        if "," in word.feats
        else word
        for index, word in enumerate(analyses)
    )
