"""The tagger: spaCy's contextual predictions, constrained by the lexicon's analyses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clozeit.italian.morphology.analysis_options import AnalysisOption, list_analysis_options
from clozeit.italian.morphology.features import (
    count_feature_conflicts,
    disambiguate_features,
    format_features,
    parse_features,
)
from clozeit.italian.morphology.lexicon import Lexicon, load_lexicon
from clozeit.italian.orthography.words import split_word_forms
from clozeit.italian.resources.spacy_model import load_spacy
from clozeit.italian.syntax.adjacency import CLOSING_QUOTE_PATTERN, SyntacticRole, classify_role
from clozeit.pipeline.annotation.agreement import resolve_ambiguous_features
from clozeit.pipeline.annotation.disambiguation import compute_analysis_probabilities
from clozeit.pipeline.annotation.orthographic_context import (
    detect_lexical_capitals,
    is_elided,
    is_sentence_initial,
)
from clozeit.pipeline.annotation.uncertainty import Uncertainty, estimate_uncertainty
from clozeit.schema.records import Analysis

if TYPE_CHECKING:
    from spacy.tokens import Doc

_BATCH_SIZE = 128

# spaCy is overconfident, above all in verse, on which it was not trained. The keys are is_verse.
_TEMPERATURE = {False: 1.5, True: 3.0}
_MIN_SUPPORT = {False: 0.003, True: 0.03}  # of any analysis, regardless of spaCy's prediction
_LEXICON_EXPONENT = 0.5  # below 1, since spaCy already models the usage of common words
_FEATURE_CONFLICT_FACTOR = 0.2  # multiplies a label's support for each conflicting feature
_NOUN_PROPN_SUPPORT = 0.1  # of either tag for the other, where any word would be capitalized

# The input is pretokenized, and no word is looked up by hash. The string store takes a second to load.
_UNUSED_COMPONENTS = ("tagger", "attribute_ruler", "ner", "senter", "lemmatizer", "tokenizer", "strings")

# The parts of speech that can have each relation. The parser does not see the lexicon's corrections.
_NOMINAL_TAGS = "NOUN PROPN PRON NUM ADJ DET X SYM"
_TAGS_BY_RELATION = {
    relation: frozenset(tags.split())
    for relations, tags in {
        "nsubj obj iobj obl nmod appos": _NOMINAL_TAGS,
        "amod": "ADJ VERB NUM",
        "advmod": "ADV ADJ",
        "aux cop": "AUX",
        "det": "DET PRON ADP",
        "case mark cc": "ADP SCONJ CCONJ ADV",
        "nummod": "NUM",
        "expl": "PRON",
        "flat": "PROPN NOUN NUM X ADJ",
        "punct": "",
    }.items()
    for relation in relations.split()
}


@dataclass(frozen=True, slots=True)
class TaggerInput:
    """A sentence to analyze."""

    text: str
    is_verse: bool = False
    paired_text: str = ""  # the other order, which can show whether an initial capital is lexical


class TaggedWord(NamedTuple):
    """A word's analysis, with its uncertainty if that exceeds the threshold."""

    analysis: Analysis
    uncertainty: Uncertainty | None


@dataclass(frozen=True, slots=True)
class _WordEntry:
    """The context-independent data of a spelling."""

    spelling: str  # with the apostrophe of an elision
    has_lexical_capital: bool
    modern_spelling: str
    options: tuple[AnalysisOption, ...]
    roles: tuple[SyntacticRole, ...]
    prior: np.ndarray
    support: np.ndarray  # options x the tagger's labels
    same_lexeme: np.ndarray  # options x options: whether they have one part of speech and lemma


class Tagger:
    """Selects one of the analyses in ``lexicon`` for each word form, and parses the sentence."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._nlp = load_spacy(exclude=_UNUSED_COMPONENTS)
        self._morphologizer = self._nlp.get_pipe("morphologizer")
        labels = [dict(parse_features(label)) for label in self._morphologizer.labels]
        self._labels = [
            Analysis(upos=min(label.pop("POS", "X")), feats=format_features(label)) for label in labels
        ]
        self._upos_tags = sorted({label.upos for label in self._labels})
        self._label_to_upos = np.array(
            [[label.upos == upos for upos in self._upos_tags] for label in self._labels], float
        )
        self._get_label_support = cache(self._compute_label_support)
        self._get_word_entry = lru_cache(maxsize=20_000)(self._build_word_entry)

    def analyze_texts(self, texts: Sequence[TaggerInput]) -> Iterator[tuple[TaggedWord, ...]]:
        """Yield, for each of ``texts``, the analysis of each of its word forms."""
        for start in range(0, len(texts), _BATCH_SIZE):
            batch = texts[start : start + _BATCH_SIZE]
            inputs = [self._build_doc(text) for text in batch]
            docs = [doc for doc, _, _ in inputs]
            for name in ("tok2vec", "parser"):
                docs = list(self._nlp.get_pipe(name).pipe(docs, batch_size=len(docs)))
            batch_logits = self._morphologizer.model.predict(docs)
            for text, (doc, words, token_indices), logits in zip(batch, inputs, batch_logits, strict=True):
                if words:
                    word_logits = logits[token_indices].astype(float)
                    yield self._select_analyses(text, doc, words, token_indices, word_logits)
                else:
                    yield ()

    def _build_doc(self, sentence: TaggerInput) -> tuple["Doc", list[_WordEntry], list[int]]:
        """Return spaCy's input, the entry of each word form, and each word form's token index.

        The input has one token for each word form, in modern spelling, and the punctuation.
        """
        from spacy.tokens import Doc

        text, words, token_indices, end = sentence.text, [], [], 0
        tokens: list[str] = []
        forms = split_word_forms(text)
        lexical_capitals = detect_lexical_capitals(text, forms, sentence.paired_text)
        for form, has_lexical_capital in zip(forms, lexical_capitals, strict=True):
            tokens += _tokenize_punctuation(text[end : form.start])
            elided = is_elided(text, form) and not CLOSING_QUOTE_PATTERN.match(text, form.end - 1)
            spelling = f"{form.word}'" if elided else form.word
            word = self._get_word_entry(spelling, has_lexical_capital, sentence.is_verse)
            # spaCy expects an initial capital, but tags a capitalized noun, verb or adjective as PROPN.
            has_initial_capital = form.word[0].isupper() and is_sentence_initial(text, form.start)
            token = word.modern_spelling
            if has_initial_capital and word.options[0].analysis.upos not in ("NOUN", "VERB", "ADJ"):
                token = token[0].upper() + token[1:]
            words.append(word)
            token_indices.append(len(tokens))
            tokens.append(token)
            end = form.start + len(spelling)
        tokens += _tokenize_punctuation(text[end:])
        return Doc(self._nlp.vocab, words=tokens or ["."]), words, token_indices

    def _build_word_entry(
        self, spelling: str, has_lexical_capital: bool | None, is_verse: bool
    ) -> _WordEntry:
        modern_spelling, options = list_analysis_options(
            self._lexicon, spelling, has_lexical_capital, is_verse
        )
        analyses = [option.analysis for option in options]
        return _WordEntry(
            spelling=spelling,
            has_lexical_capital=bool(has_lexical_capital),
            modern_spelling=modern_spelling,
            options=options,
            roles=tuple(classify_role(spelling.lower(), analysis) for analysis in analyses),
            prior=np.array([option.weight for option in options]) ** _LEXICON_EXPONENT,
            support=np.array(
                [self._get_label_support(a.upos, a.feats, has_lexical_capital is None) for a in analyses]
            ),
            same_lexeme=np.array(
                [[(a.upos, a.lemma) == (b.upos, b.lemma) for b in analyses] for a in analyses]
            ),
        )

    def _compute_label_support(self, upos: str, feats: str, has_positional_capital: bool) -> np.ndarray:
        """Return the support of each of spaCy's labels for the analysis with ``upos`` and ``feats``."""
        upos_support = {upos: 1.0}
        if has_positional_capital and upos in ("NOUN", "PROPN"):
            upos_support = {"NOUN": _NOUN_PROPN_SUPPORT, "PROPN": _NOUN_PROPN_SUPPORT} | upos_support
        support = [
            upos_support.get(label.upos, 0)
            * _FEATURE_CONFLICT_FACTOR ** count_feature_conflicts(feats, label.feats)
            for label in self._labels
        ]
        return np.array(support, np.float32)

    def _select_analyses(
        self,
        sentence: TaggerInput,
        doc: "Doc",
        words: list[_WordEntry],
        token_indices: list[int],
        logits: np.ndarray,
    ) -> tuple[TaggedWord, ...]:
        is_verse = sentence.is_verse
        label_probabilities = np.exp((logits - logits.max(axis=1, keepdims=True)) / _TEMPERATURE[is_verse])
        label_probabilities /= label_probabilities.sum(axis=1, keepdims=True)
        weights = [
            (word.support @ row + _MIN_SUPPORT[is_verse]) * word.prior
            for word, row in zip(words, label_probabilities, strict=True)
        ]
        marginals = compute_analysis_probabilities(
            sentence.text, [word.roles for word in words], weights, is_verse
        )
        word_indices = {token_index: word_index for word_index, token_index in enumerate(token_indices)}
        upos_rows = (label_probabilities @ self._label_to_upos).tolist()
        analyses, uncertainties = [], []
        for word, token_index, row, upos_row, probabilities in zip(
            words, token_indices, label_probabilities, upos_rows, marginals, strict=True
        ):
            in_best_lexeme = word.same_lexeme[(word.same_lexeme @ probabilities).argmax()]
            best_index = int((probabilities * in_best_lexeme).argmax())
            selected, token = word.options[best_index].analysis, doc[token_index]
            best_label = self._labels[int((word.support[best_index] * row).argmax())]
            feats = disambiguate_features(selected.feats, best_label.feats)
            head = None if token.head.i == token_index else word_indices.get(token.head.i)
            deprel = _validate_relation(token.dep_.lower(), selected)
            analyses.append(Analysis(selected.upos, selected.lemma, feats, deprel, head))
            upos_probabilities = dict(zip(self._upos_tags, upos_row, strict=True))
            uncertainties.append(
                estimate_uncertainty(
                    word.spelling,
                    word.options,
                    probabilities.tolist(),
                    best_index,
                    upos_probabilities,
                    word.has_lexical_capital,
                    is_verse,
                )
            )
        return tuple(map(TaggedWord, resolve_ambiguous_features(analyses), uncertainties))


@cache
def load_tagger() -> Tagger:
    """Return the process's tagger, loading spaCy and the lexicon on the first call."""
    return Tagger(load_lexicon())


def _tokenize_punctuation(separator: str) -> list[str]:
    return re.findall(r"\.{2,}|\S", separator)


def _validate_relation(relation: str, analysis: Analysis) -> str:
    """Return ``relation``, or the unspecified ``dep`` if ``analysis`` cannot have it."""
    is_possible = analysis.upos in _TAGS_BY_RELATION.get(relation.partition(":")[0], (analysis.upos,))
    return (
        relation if is_possible and not (relation == "amod" and "VerbForm=Fin" in analysis.feats) else "dep"
    )
