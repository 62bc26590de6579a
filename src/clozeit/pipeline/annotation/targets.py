"""The annotation stage: each sentence's word forms and targets, analyzed once for both orders."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from clozeit.core.diagnostics import Diagnostic
from clozeit.corpus.line_capitals import find_lowercased_words
from clozeit.corpus.permutation import find_moved_words
from clozeit.italian.morphology.features import CONTENT_UPOS, normalize_treebank_features
from clozeit.italian.orthography.abbreviations import find_abbreviation_ids
from clozeit.italian.orthography.words import split_word_forms
from clozeit.pipeline.annotation.agreement import DependencyTree
from clozeit.pipeline.annotation.orthographic_context import is_elided
from clozeit.pipeline.annotation.overrides import apply_override, clear_stale_fields
from clozeit.pipeline.annotation.scramble import shuffle_words
from clozeit.pipeline.annotation.spans import find_marked_targets, iter_word_positions
from clozeit.pipeline.annotation.tagger import TaggedWord, TaggerInput, load_tagger
from clozeit.pipeline.annotation.uncertainty import Uncertainty, flag_possible_proper_noun
from clozeit.schema.keys import ORDER_LABELS
from clozeit.schema.records import SCRAMBLED, Analysis, Corpus, Excerpt, Sentence, SentenceVersion
from clozeit.schema.step_tables import STEP_TABLES
from clozeit.schema.tables import RESULT_COLUMNS

_COLUMNS = {
    name: STEP_TABLES["annotate"][name].required
    for name in ("texts", "word_forms", "targets", "dependencies", "warnings")
} | {"doubtful_words": RESULT_COLUMNS["doubtful_words"]}
_DTYPES = (
    {"doubt": "float64", "line": "Int64", "ends_line": "boolean", "line_position": "Int64"}
    | dict.fromkeys(("start", "end", "position", "token", "word_forms"), "int64")
    | dict.fromkeys(
        ("is_target", "elided", "paired", "repeated", "moved", "doubtful", "in_main_figures"), "bool"
    )
)
_ARROW_TYPES = (
    {"str": pa.string(), "float64": pa.float64()}
    | dict.fromkeys(("int64", "Int64"), pa.int64())
    | dict.fromkeys(("bool", "boolean"), pa.bool_())
)
_BATCH_SIZE = 512  # sentences in one task of a process pool; a larger size divides the work less evenly

Row = dict[str, Any]  # a table takes the fields that are among its columns


@dataclass(frozen=True)
class Annotation:
    """The tables of the annotation stage."""

    texts: pd.DataFrame
    word_forms: pd.DataFrame
    targets: pd.DataFrame
    doubtful_words: pd.DataFrame  # by descending error probability
    dependencies: pd.DataFrame  # of each word form
    warnings: pd.DataFrame


class _AnnotatedBatch(NamedTuple):
    frames: dict[str, pd.DataFrame]
    unchanged_count: int  # corrections that equal the tagger's analysis


class _AnnotatedWord(NamedTuple):
    analysis: Analysis
    head_id: str | None  # the target id of its head, which is the same in every order
    source: str
    is_content: bool
    agreement: str
    uncertainty: Uncertainty | None
    text: str  # of the order in which it was analyzed
    is_unchanged: bool  # whether its row in the analyses file equals the tagger's analysis


def annotate_corpus(
    corpus: Corpus,
    scrambled: bool = False,
    seed: int = 0,
    every_word: bool = False,
    map_function: Callable[..., Iterable[_AnnotatedBatch]] = map,
) -> Annotation:
    """Analyze the word forms of ``corpus`` and select the targets.

    spaCy is loaded only if some sentence has no gold analysis.

    Args:
        corpus: The sentences.
        scrambled: Whether to add a scrambled order of each sentence.
        seed: The seed of the scrambled orders.
        every_word: Whether function words are targets too.
        map_function: A replacement for ``map``, which may distribute the batches among processes.
    """
    sentences = corpus.sentences
    batches = [sentences[start : start + _BATCH_SIZE] for start in range(0, len(sentences) or 1, _BATCH_SIZE)]
    annotate_batch = partial(_annotate_batch, scrambled=scrambled, seed=seed, every_word=every_word)
    annotated_batches = list(map_function(annotate_batch, batches))
    frames = {name: [batch.frames[name] for batch in annotated_batches] for name in _COLUMNS}
    if unchanged_count := sum(batch.unchanged_count for batch in annotated_batches):
        row_count = "1 row" if unchanged_count == 1 else f"{unchanged_count:,} rows"
        warning = Diagnostic(
            f"The file under analyses leaves the tagger's analysis unchanged in {row_count}. Such a word "
            "counts as checked by you, and is not listed as doubtful",
            hint="delete any row that you have not checked",
        )
        frames["warnings"].append(_build_frame("warnings", [{"sentence_id": "", "message": str(warning)}]))
    tables = {name: pd.concat(batch_frames, ignore_index=True) for name, batch_frames in frames.items()}
    tables["doubtful_words"] = tables["doubtful_words"].sort_values(
        "doubt", ascending=False, kind="stable", ignore_index=True
    )
    return Annotation(**tables)


def build_text_table(corpus: Corpus) -> pd.DataFrame:
    """Return the table ``texts`` of the annotation of ``corpus``, without tagging it."""
    rows = [
        _build_text_row(sentence, version) for sentence in corpus.sentences for version in sentence.versions
    ]
    return _build_frame("texts", rows)


def _annotate_batch(
    sentences: Sequence[Sentence], scrambled: bool, seed: int, every_word: bool
) -> _AnnotatedBatch:
    rows: dict[str, list[Row]] = {name: [] for name in _COLUMNS}
    unchanged_count = 0
    for sentence, words in zip(sentences, _analyze_sentences(sentences), strict=True):
        versions = sentence.versions
        if scrambled:
            versions += (_build_scrambled_version(sentence, words, seed),)
        forms = list(_iter_form_rows(sentence, versions, words, _select_targets(sentence, words, every_word)))
        _mark_main_targets(forms, has_named_targets=sentence.targets is not None, every_word=every_word)
        targets = [row for row in forms if row["is_target"]]
        rows["texts"] += [_build_text_row(sentence, version) for version in versions]
        rows["word_forms"] += forms
        rows["dependencies"] += forms
        rows["targets"] += targets
        # Another word's analysis matters only where it decides that the word is no target.
        has_user_targets = sentence.targets is not None or find_marked_targets(sentence)
        rows["doubtful_words"] += _build_uncertain_word_rows(targets if has_user_targets else forms, words)
        rows["warnings"] += [
            {"sentence_id": sentence.id, "message": str(warning)}
            for warning in _iter_warnings(sentence, targets)
        ]
        unchanged_count += sum(word.is_unchanged for word in words.values())
    frames = {name: _build_frame(name, table_rows) for name, table_rows in rows.items()}
    return _AnnotatedBatch(frames, unchanged_count)


def _build_frame(name: str, rows: list[Row]) -> pd.DataFrame:
    # Arrow converts the rows in one pass, and ignores their other keys.
    dtypes = {column: _DTYPES.get(column, "str") for column in _COLUMNS[name]}
    row_type = pa.struct({column: _ARROW_TYPES[dtype] for column, dtype in dtypes.items()})
    return pa.RecordBatch.from_struct_array(pa.array(rows, row_type)).to_pandas().astype(dtypes)


def _collect_target_ids(version: SentenceVersion) -> set[str]:
    return {form.target_id for form in split_word_forms(version.text)}


def _select_versions_to_analyze(sentence: Sentence) -> list[tuple[SentenceVersion, str]]:
    """Return the versions to analyze, each with the text of the other order.

    The non-canonical order is included only if it has words that the canonical order lacks.
    """
    *others, canonical = sentence.versions
    noncanonical_versions = [
        (other, canonical.text)
        for other in others
        if _collect_target_ids(other) - _collect_target_ids(canonical)
    ]
    return [(canonical, others[0].text if others else ""), *noncanonical_versions]


def _analyze_sentences(batch: Sequence[Sentence]) -> Iterator[dict[str, _AnnotatedWord]]:
    """Yield the words of each sentence of ``batch``, by target id."""
    versions_by_sentence = [_select_versions_to_analyze(sentence) for sentence in batch]
    texts = [
        TaggerInput(version.text, sentence.verse, paired_text)
        for sentence, versions in zip(batch, versions_by_sentence, strict=True)
        for version, paired_text in versions
        if version.gold is None
    ]
    tagged = load_tagger().analyze_texts(texts) if texts else iter(())
    for sentence, versions in zip(batch, versions_by_sentence, strict=True):
        words: dict[str, _AnnotatedWord] = {}
        for version, _ in versions:
            tagged_forms = next(tagged) if version.gold is None else _convert_gold_analyses(version.gold)
            words = _annotate_words(sentence, version, tagged_forms) | words
        yield words


def _convert_gold_analyses(gold: Sequence[Analysis]) -> list[TaggedWord]:
    return [
        TaggedWord(replace(analysis, feats=normalize_treebank_features(analysis.feats)), None)
        for analysis in gold
    ]


def _annotate_words(
    sentence: Sentence, version: SentenceVersion, tagged: Sequence[TaggedWord]
) -> dict[str, _AnnotatedWord]:
    forms, is_verse = split_word_forms(version.text), sentence.verse
    analyses = []
    for form, (tagger_analysis, _) in zip(forms, tagged, strict=True):
        override = sentence.overrides.get(form.target_id)
        if override is None and (correction := sentence.corrections.get(form.target_id)):
            override = clear_stale_fields(form.word, tagger_analysis, correction, is_verse)
        if override is None:
            analyses.append(tagger_analysis)
        else:
            analyses.append(apply_override(form.word, tagger_analysis, override, is_verse))
    tree = DependencyTree(analyses)
    lowercased_ids = find_lowercased_words(sentence) if version.gold is None else set()
    abbreviation_ids = find_abbreviation_ids(version.text, forms)
    words = {}
    for index, (form, analysis) in enumerate(zip(forms, analyses, strict=True)):
        tagger_analysis, uncertainty = tagged[index]
        target_id = form.target_id
        if target_id in lowercased_ids:
            previous_analysis = analyses[index - 1] if index else None
            uncertainty = flag_possible_proper_noun(form.word, analysis, previous_analysis) or uncertainty
        is_user_analysis = target_id in sentence.overrides or target_id in sentence.corrections
        source = "spacy" if version.gold is None else "gold"
        words[target_id] = _AnnotatedWord(
            analysis=analysis,
            head_id=None if analysis.head is None else forms[analysis.head].target_id,
            source="user" if is_user_analysis else source,
            is_content=analysis.upos in CONTENT_UPOS
            and (is_user_analysis or target_id not in abbreviation_ids),
            agreement=tree.compute_agreement(index),
            uncertainty=None if is_user_analysis or target_id in abbreviation_ids else uncertainty,
            text=version.text,
            is_unchanged=target_id in sentence.corrections and analysis == tagger_analysis,
        )
    return words


def _build_scrambled_version(
    sentence: Sentence, words: dict[str, _AnnotatedWord], seed: int
) -> SentenceVersion:
    text = sentence.versions[-1].text
    proper_noun_offsets = {
        form.start for form in split_word_forms(text) if words[form.target_id].analysis.upos == "PROPN"
    }
    return SentenceVersion(SCRAMBLED, shuffle_words(text, proper_noun_offsets, f"{seed} {sentence.id}"))


def _select_targets(
    sentence: Sentence, words: dict[str, _AnnotatedWord], every_word: bool
) -> dict[str, set[str]]:
    """Return the target ids by order. The scrambled order has those of the order it was made from."""
    if sentence.targets is not None:
        ids = set(sentence.targets)
    else:
        ids = {target_id for target_id, word in words.items() if every_word or word.is_content}
    marked_ids = None if every_word else find_marked_targets(sentence)
    id_sets = marked_ids or [ids] * len(sentence.versions)
    orders = [version.order for version in sentence.versions]
    return dict(zip(orders, id_sets, strict=True)) | {SCRAMBLED: id_sets[-1]}


def _build_text_row(sentence: Sentence, version: SentenceVersion) -> Row:
    return {
        "sentence_id": sentence.id,
        "genre": sentence.genre,
        "order": version.order,
        "text": version.text,
        "before": sentence.before,
        "after": sentence.after,
        "construction": sentence.construction or None,
        "source": sentence.source or None,
        "document": sentence.document or None,
        "document_cluster": sentence.document_cluster or None,
    }


def _iter_line_rows(excerpts: Sequence[Excerpt]) -> Iterator[Row]:
    for excerpt in excerpts:
        for line_position in excerpt.word_positions:
            yield {
                "line": line_position.line.number,
                "ends_line": line_position.is_last,
                "line_position": line_position.position,
                "document": excerpt.document,
            }


def _iter_form_rows(
    sentence: Sentence,
    versions: Sequence[SentenceVersion],
    words: dict[str, _AnnotatedWord],
    targets_by_order: dict[str, set[str]],
) -> Iterator[Row]:
    is_pair = len(sentence.versions) > 1
    common_ids = set.intersection(*map(_collect_target_ids, sentence.versions))
    paired_ids = common_ids.intersection(*targets_by_order.values()) if is_pair else set()
    moved_ids = find_moved_words(*(version.text for version in sentence.versions)) if is_pair else set()
    for version in versions:
        forms = split_word_forms(version.text)
        counts = Counter(form.word.lower() for form in forms)
        line_rows = _iter_line_rows(sentence.excerpts if version is versions[0] else ())
        for form, position in zip(forms, iter_word_positions(version, forms), strict=True):
            word = words[form.target_id]
            yield {
                **_build_text_row(sentence, version),
                **form._asdict(),
                **position._asdict(),
                **next(line_rows, {}),
                "upos": word.analysis.upos,
                "lemma": word.analysis.lemma,
                "feats": word.analysis.feats,
                "deprel": word.analysis.deprel,
                "head_id": word.head_id,
                "agreement": word.agreement,
                "analysed_by": word.source,
                "word_class": "content" if word.is_content else "function",
                "doubtful": bool(word.uncertainty),
                "is_target": form.target_id in targets_by_order[version.order],
                "elided": is_elided(version.text, form),
                "in_every_order": form.target_id in common_ids,
                "paired": form.target_id in paired_ids,
                "repeated": counts[form.word.lower()] > 1,
                "moved": form.target_id in moved_ids,
                "word_forms": len(forms),
            }


def _mark_main_targets(forms: list[Row], has_named_targets: bool, every_word: bool) -> None:
    """Set ``in_main_figures`` on the word ``forms`` of one sentence.

    A function word counts only if the user chose it: by name, or in a region that has no content word.
    """
    content_regions = {row["region"] for row in forms if row["word_class"] == "content" and row["region"]}
    marked_regions = {row["region"] for row in forms if row["region"]}
    function_ids = {row["target_id"] for row in forms if row["region"] in marked_regions - content_regions}
    for row in forms:
        is_chosen = has_named_targets or (not every_word and row["target_id"] in function_ids)
        row["in_main_figures"] = row["is_target"] and (row["word_class"] == "content" or is_chosen)


def _build_uncertain_word_rows(forms: list[Row], words: dict[str, _AnnotatedWord]) -> Iterable[Row]:
    """Return one row for each uncertain word, from the order in which it was analyzed."""
    rows_by_id: dict[str, Row] = {}
    for row in forms:
        word = words[row["target_id"]]
        if word.uncertainty and row["text"] == word.text and row["target_id"] not in rows_by_id:
            rows_by_id[row["target_id"]] = row | {
                "runner_up_upos": word.uncertainty.best_alternative.upos,
                "runner_up_lemma": word.uncertainty.best_alternative.lemma,
                "runner_up_feats": word.uncertainty.best_alternative.feats,
                "reason": word.uncertainty.reason,
                "doubt": round(word.uncertainty.error_probability, 3),
            }
    return rows_by_id.values()


def _iter_warnings(sentence: Sentence, targets: list[Row]) -> Iterator[Diagnostic]:
    tagged_orders = {version.order for version in sentence.versions if version.gold is None}
    repeated_words = []
    for row in targets:
        if not row["in_every_order"] and row["order"] != SCRAMBLED:
            yield Diagnostic(
                f'The target "{row["word"]}" ({row["target_id"]}) is only in the '
                f"{ORDER_LABELS.get(row['order'], row['order'])} order, so it is left out of the paired "
                "figures"
            )
        is_relevant = row["word_class"] == "content" or sentence.targets
        if row["repeated"] and is_relevant and row["order"] in tagged_orders:
            repeated_words.append(row["word"].lower())
    for word in dict.fromkeys(repeated_words):
        yield Diagnostic(
            f'The target "{word}" is repeated: while one occurrence is masked, the model sees another'
        )
    if not targets and sentence.targets != ():
        yield Diagnostic("No word is masked in this sentence", hint="to mask one, name it under targets")
