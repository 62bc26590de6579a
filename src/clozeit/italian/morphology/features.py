"""Universal Dependencies tags and feature strings (``Gender=Fem,Masc|Number=Sing``)."""

from collections.abc import Mapping
from functools import cache
from types import MappingProxyType

CONTENT_UPOS = frozenset({"NOUN", "PROPN", "VERB", "ADJ", "ADV"})


@cache
def parse_features(feats: str) -> Mapping[str, frozenset[str]]:
    """Return the possible values of each feature in the string ``feats``."""
    pairs = (item.partition("=") for item in feats.split("|") if "=" in item)
    return MappingProxyType({name: frozenset(values.split(",")) for name, _, values in pairs})


def format_features(features: Mapping[str, frozenset[str]]) -> str:
    """Return ``features`` as a feature string, with names and values sorted."""
    return "|".join(f"{name}={','.join(sorted(values))}" for name, values in sorted(features.items()))


def select_features(feats: str, *names: str) -> str:
    """Return the feature string ``feats`` restricted to the features in ``names``."""
    return format_features({name: values for name, values in parse_features(feats).items() if name in names})


@cache
def normalize_treebank_features(feats: str) -> str:
    """Convert a treebank's ``feats`` to the lexicon's scheme, for comparison with a candidate's features.

    The treebank of Old Italian annotates the imperfect as a past of imperfective aspect, and the gerund as
    Conv.
    """
    features = dict(parse_features(feats.replace("VerbForm=Conv", "VerbForm=Ger")))
    aspect = features.pop("Aspect", frozenset())
    features.pop("Voice", None)  # a property of the verb phrase, not of the word
    if "VerbForm=Part" in feats and aspect:
        features["Tense"] = frozenset({"Past" if "Perf" in aspect else "Pres"})
    elif "Imp" in aspect and "Tense=Past" in feats:
        features["Tense"] = frozenset({"Imp"})
    return format_features(features)


@cache
def disambiguate_features(feats: str, context: str) -> str:
    """Return ``feats`` with its ambiguous values (la crisi, le crisi) restricted to those of ``context``."""
    context_features = parse_features(context)
    return format_features(
        {
            name: values & context_features.get(name, values) or values
            for name, values in parse_features(feats).items()
        }
    )


@cache
def count_feature_conflicts(first: str, second: str) -> int:
    """Count the features that both ``first`` and ``second`` specify, with no value in common."""
    second_features = parse_features(second)
    return sum(
        not values & second_features.get(name, values) for name, values in parse_features(first).items()
    )
