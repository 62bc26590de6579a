"""Three public behavioral datasets, each converted to the sheets and the config of a user's study."""

import csv
import random
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clozeit.analysis.stats.agreement import estimate_area_under_curve
from clozeit.analysis.stats.clusters import Clusters
from clozeit.analysis.tables.human import estimate_delta_loglik
from clozeit.config.schema import ScoreWeights
from clozeit.corpus.normalization import normalize_text
from clozeit.italian.morphology.word_analyses import analyze_word, filter_by_word_class
from clozeit.italian.orthography.words import split_word_forms
from clozeit.pipeline.scoring.encoder import Encoder
from clozeit.pipeline.scoring.similarity import compute_word_similarities

# Wilcox et al.'s reading-time columns, and their names in the results.
_READING_TIME_COLUMNS = {"gaze_rt": "gaze_ms", "firstfix_rt": "first_fixation_ms", "total_rt": "total_ms"}
# Wilcox et al.'s models, and the context that each was given.
_PUBLISHED_MODEL_CONTEXTS = {"monot_all": "passage", "mgpt_lc": "passage", "mgpt_sc": "sentence"}
_SPILLOVER_PREFIXES = ("", "prev_", "prev2_")  # of their columns for a word and the two before it
# One interest area of MECO contains no word.
_EMPTY_AREA_PASSAGE = 9
_EMPTY_AREA_NUMBER = 147
_OBJECT_MASK = "[MASK][MASK]"  # an article and a noun
_PLURAL_ARTICLE_PATTERN = re.compile(r"(i|gli|le) ")
_PLURAL_VERB_PATTERN = re.compile(r"(hanno|sono) ")
_SUBJECT_FIRST, _PREDICATE_FIRST, _VERB_FIRST = range(3)  # in ascending markedness


class PublicStudy(NamedTuple):
    """The inputs of a study on a public dataset.

    Attributes:
        corpus: The sheet of sentences.
        level: The config key under ``human``: ``words``, ``sentences`` or ``answers``.
        sheet: The behavioral data.
        measures: The columns of ``sheet`` that are behavioral measures.
        settings: Further config keys and their values.
    """

    corpus: pd.DataFrame
    level: str
    sheet: pd.DataFrame
    measures: list[str]
    settings: dict[str, Any]


def build_reading_time_study(texts_path: Path, times_path: Path, use_passage_context: bool) -> PublicStudy:
    """Build the study of reading times.

    Args:
        texts_path: MECO's Italian texts (Siegelman et al. 2022), one row for each interest area.
        times_path: The mean reading times of Wilcox et al. (2023).
        use_passage_context: Whether the preceding sentences of its passage are each sentence's context.
    """
    areas = pd.read_csv(texts_path, sep="\t", keep_default_na=False)
    areas = areas.rename(columns={"sentnum": "passage", "trialid": "sentence"})  # the file has them swapped
    word_numbers = areas.groupby("passage").cumcount() + 1
    follows_empty_area = (areas["passage"] == _EMPTY_AREA_PASSAGE) & (word_numbers >= _EMPTY_AREA_NUMBER)
    areas["area"] = word_numbers + follows_empty_area
    times = _read_wilcox_rows(times_path, "monot_all")
    times = times.rename(columns={"trialid": "passage", "ianum": "area", "ia": "word"})
    times = times[["passage", "area", "word", *_READING_TIME_COLUMNS]]
    areas = areas.merge(times, on=["passage", "area"], how="left")
    sentences, token_tables = [], []
    for passage_number, passage_areas in areas.groupby("passage"):
        preceding_words: list[str] = []
        for sentence_number, sentence_areas in passage_areas.groupby("sentence"):
            sentence_id = f"meco-{passage_number}-{sentence_number}"
            words = sentence_areas["ia"].tolist()
            context = " ".join(preceding_words) if use_passage_context else ""
            sentences.append((sentence_id, " ".join(words), context, f"MECO text {passage_number}"))
            preceding_words += words
            prefixes = (" ".join(words[: index + 1]) for index in range(len(words)))
            token_numbers = [len(normalize_text(prefix).split(" ")) for prefix in prefixes]
            token_tables.append(sentence_areas.assign(sentence_id=sentence_id, token=token_numbers))
    # "all’ altra" is two interest areas but one token after normalization, so it has no reading time.
    sheet = pd.concat(token_tables).drop_duplicates(["sentence_id", "token"], keep=False)
    sheet = sheet.dropna(subset="word").rename(columns=_READING_TIME_COLUMNS)
    measure_names = list(_READING_TIME_COLUMNS.values())
    return PublicStudy(
        corpus=pd.DataFrame(sentences, columns=["id", "text", "before", "source"]),
        level="words",
        sheet=sheet[["sentence_id", "token", "word", *measure_names]],
        measures=measure_names,
        settings={"targets": "all"},
    )


def _read_wilcox_rows(times_path: Path, model: str) -> pd.DataFrame:
    rows = pd.read_csv(times_path, keep_default_na=False, na_values=["NA"])
    return rows[rows["model"] == model]


def compute_wilcox_gains(times_path: Path) -> pd.DataFrame:
    """Return ``delta_loglik`` for Wilcox et al.'s surprisals, frequencies and lengths in ``times_path``."""
    baseline_columns = [prefix + name for name in ("freq", "len") for prefix in _SPILLOVER_PREFIXES]
    surprisal_columns = [prefix + "surp" for prefix in _SPILLOVER_PREFIXES]
    gain_rows = []
    for model, context in _PUBLISHED_MODEL_CONTEXTS.items():
        rows = _read_wilcox_rows(times_path, model)
        baseline = rows[baseline_columns].to_numpy(float)
        surprisals = rows[surprisal_columns].to_numpy(float)
        is_sentence_end = rows["ia"].str.contains(r"[.!?]\W*$")
        sentence_indices = is_sentence_end.shift(fill_value=False).cumsum()
        clusters = Clusters.from_labels(sentence_indices, document=rows["trialid"])
        for column_name, measure_name in _READING_TIME_COLUMNS.items():
            gain = estimate_delta_loglik(rows[column_name].to_numpy(float), baseline, surprisals, clusters)
            labels = {
                "model": f"{model}, as Wilcox et al. stored it",
                "context": context,
                "human_measure": measure_name,
                "measure": "surprisal_bits",
            }
            gain_rows.append(labels | gain._asdict())
    return pd.DataFrame(gain_rows)


def build_word_order_study(paths: list[Path]) -> PublicStudy:
    """Build the study of acceptability ratings from ``paths``, the files of AcCompl-it (Brunato et al. 2020).

    It uses the sentences of Greco et al. (2020) that occur in two word orders.
    """
    rows = pd.concat(pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE) for path in paths)
    rows = rows[rows["reference"] == "greco_etal_2020"].sort_values("id")
    rows_by_bag_of_words = defaultdict(list)
    for row in rows.itertuples():
        rows_by_bag_of_words[_build_bag_of_words(str(row.sentence))].append(row)
    sentences, ratings = [], []
    for pair in (group for group in rows_by_bag_of_words.values() if len(group) == 2):
        canonical, marked = sorted(pair, key=lambda row: _classify_order(row.sentence))
        construction = "verb first" if _classify_order(marked.sentence) == _VERB_FIRST else "predicate first"
        # A statement and the corresponding question are one item.
        item = _build_bag_of_words(_strip_question_prefix(canonical.sentence))
        sentences.append((canonical.id, marked.sentence, canonical.sentence, item, construction))
        ratings += [(canonical.id, "canonical", canonical.mean), (canonical.id, "noncanonical", marked.mean)]
    return PublicStudy(
        corpus=pd.DataFrame(sentences, columns=["id", "noncanonical", "canonical", "item", "construction"]),
        level="sentences",
        sheet=pd.DataFrame(ratings, columns=["sentence_id", "order", "rating"]),
        measures=["rating"],
        settings={
            "sentence_pll": True,
            "design": {
                "item": "item",
                "factors": {"order": ["canonical", "noncanonical"]},
                "measures": ["pll_word_l2r_bits", "surprisal_bits", "linguistic_score", "hit"],
            },
        },
    )


def _build_bag_of_words(text: str) -> str:
    return " ".join(sorted(form.word.lower() for form in split_word_forms(text)))


def _strip_question_prefix(text: str) -> str:
    return text.lower().removeprefix("secondo te ")


def _classify_order(text: str) -> int:
    """Identify the first constituent. In this dataset subjects are plural and predicates singular."""
    statement = _strip_question_prefix(text)
    if _PLURAL_VERB_PATTERN.match(statement):
        return _VERB_FIRST
    return _SUBJECT_FIRST if _PLURAL_ARTICLE_PATTERN.match(statement) else _PREDICATE_FIRST


def read_gap_fillers(path: Path) -> pd.DataFrame:
    """Return the implicit objects in ``path`` (Daffara and Jezek 2023) that both experts gave as one word."""
    rows = pd.read_excel(path, engine="openpyxl", usecols=["verbo", "id", "frase", "obj_1", "obj_2"])
    rows["verbo"] = rows["verbo"].ffill()  # only the first row of each block has the verb
    return rows[rows["obj_1"].str.isalpha() & rows["obj_2"].str.isalpha()].reset_index(drop=True)


def build_gap_filler_study(gap_fillers: pd.DataFrame) -> PublicStudy:
    """Build the cloze study from ``gap_fillers``, the table of ``read_fillers``.

    The target is the first expert's noun, after its definite article. The second expert's is the answer.
    """
    sentences, answers = [], []
    rows = gap_fillers[["id", "frase", "obj_1", "obj_2"]].itertuples(index=False)
    for number, text, target_noun, answer_noun in rows:
        left_context, _, right_context = text.partition(_OBJECT_MASK)
        prefix = left_context + _choose_definite_article(target_noun) + target_noun
        target_id = split_word_forms(normalize_text(prefix))[-1].target_id
        sentences.append((f"gap-{number}", prefix + right_context, target_id, f"{target_id}: NOUN"))
        answers.append((f"gap-{number}", target_id, answer_noun, 1))
    return PublicStudy(
        corpus=pd.DataFrame(sentences, columns=["id", "text", "targets", "analysis"]),
        level="answers",
        sheet=pd.DataFrame(answers, columns=["sentence_id", "target_id", "answer", "count"]),
        measures=[],
        settings={},
    )


def _choose_definite_article(noun: str) -> str:
    """Return the article and its space for the most probable analysis of ``noun``; "" if capitalized."""
    if not noun.islower():
        return ""
    probabilities = analyze_word(noun)
    noun_analyses = filter_by_word_class(probabilities, "NOUN")
    feats = max(noun_analyses, key=probabilities.__getitem__).feats if noun_analyses else ""
    is_plural = bool(re.search(r"Number=Plur(?!,)", feats))
    starts_with_vowel = noun[0] in "aeiouàèéìòùh"
    if starts_with_vowel and not is_plural:
        return "l'"
    if re.search(r"Gender=Fem(?!,)", feats):
        return "le " if is_plural else "la "
    if starts_with_vowel or re.match(r"s[^aeiou]|[xyz]|gn|p[ns]", noun):
        return "gli " if is_plural else "lo "
    return "i " if is_plural else "il "


def evaluate_filler_similarity(
    gap_fillers: pd.DataFrame, weights: ScoreWeights, encoder: Encoder | None, seed: int
) -> pd.DataFrame:
    """Measure how well word similarity separates fillers of the same gap from fillers for another verb.

    Args:
        gap_fillers: The table of ``read_fillers``. Only the rows where the two experts differ are used.
        weights: The weights of the linguistic score's components.
        encoder: The sentence encoder of the semantic component, if any.
        seed: The seed for sampling the fillers of other verbs.

    Returns:
        For the linguistic score and for its semantic component, the two mean similarities and the area under
        the ROC curve, with a confidence interval clustered by verb.
    """
    disagreements = gap_fillers[gap_fillers["obj_1"].str.lower() != gap_fillers["obj_2"].str.lower()]
    rng = random.Random(seed)
    distractors = [
        rng.choice(gap_fillers.loc[gap_fillers["verbo"] != verb, "obj_2"].tolist())
        for verb in disagreements["verbo"]
    ]
    same_gap, other_verb = (
        compute_word_similarities(zip(disagreements["obj_1"], words, strict=True), weights, encoder)
        for words in (disagreements["obj_2"], distractors)
    )
    rows = []
    for measure_name, attribute in (("linguistic_score", "score"), ("semantic", "semantic")):
        positive_scores = np.array([getattr(similarity, attribute) or 0.0 for similarity in same_gap])
        negative_scores = np.array([getattr(similarity, attribute) or 0.0 for similarity in other_verb])
        auc = estimate_area_under_curve(
            positive_scores, negative_scores, Clusters.from_labels(disagreements["verbo"])
        )
        rows.append((measure_name, len(disagreements), positive_scores.mean(), negative_scores.mean(), *auc))
    return pd.DataFrame(rows, columns=["measure", "n", "same_gap", "other_verb", "auc", "ci_low", "ci_high"])
