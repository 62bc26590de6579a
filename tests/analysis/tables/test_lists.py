"""Lists for participants."""

import csv
import json
from collections import Counter
from dataclasses import replace
from itertools import pairwise, product
from types import SimpleNamespace

import pandas as pd
import pytest

from clozeit.analysis.tables.lists import build_sentence_lists
from clozeit.analysis.tables.questionnaire import build_cloze_lists
from clozeit.core.errors import ClozeitError
from clozeit.output.results.list_files import write_stimulus_list
from clozeit.schema.contrasts import Experiment, Factor
from clozeit.schema.records import Corpus, Sentence, SentenceVersion
from support.designs import BETWEEN_ITEM_FACTOR, NOUN_FACTOR, POSITION_FACTOR, STRUCTURE_FACTOR
from support.studies import StudyFixture


def build_materials(factors, item_count, filler_count):
    conditions = {}
    for item in range(item_count):
        for cell in product(
            *(factor.levels if factor.within else [factor.levels[item % 2]] for factor in factors)
        ):
            conditions[" ".join((str(item), *cell)), "unspecified"] = (str(item), *cell)
    ids = [*(name for name, _ in conditions), *(f"filler {number}" for number in range(filler_count))]
    sentences = tuple(
        Sentence(name, "news", (SentenceVersion("unspecified", f"Frase {name}."),)) for name in ids
    )
    return Corpus(sentences), Experiment(tuple(factors), (), conditions)


DESIGNS = [
    ([STRUCTURE_FACTOR], 0, 2),
    ([STRUCTURE_FACTOR, NOUN_FACTOR], 3, 4),
    ([POSITION_FACTOR, BETWEEN_ITEM_FACTOR], 30, 3),
    ([BETWEEN_ITEM_FACTOR], 1, 1),
]


@pytest.fixture(scope="module", params=list(product(DESIGNS, range(5))))
def case(request):
    """The lists of 12 items for one design and seed, with the inputs and the expected list count."""
    (factors, filler_count, list_count), seed = request.param
    corpus, design = build_materials(factors, 12, filler_count)
    return SimpleNamespace(
        corpus=corpus,
        lists=build_sentence_lists(corpus, design, seed),
        factor_names=[factor.name for factor in factors],
        filler_count=filler_count,
        list_count=list_count,
    )


def format_conditions(rows, factor_names):
    """Return the condition of each row as text, which is empty for a filler."""
    return [" ".join(cell).strip() for cell in rows[factor_names].itertuples(index=False)]


def test_each_list_has_every_item_once(case):
    assert len(case.lists) == case.list_count
    for rows in case.lists:
        assert list(rows) == ["sentence_id", "item", *case.factor_names, "text"]
        assert sorted(rows["item"]) == sorted([*map(str, range(12)), *[""] * case.filler_count])
        assert (rows["text"] == "Frase " + rows["sentence_id"] + ".").all()


def test_each_list_is_balanced(case):
    for rows in case.lists:
        condition_counts = Counter(filter(None, format_conditions(rows, case.factor_names)))
        assert len(set(condition_counts.values())) == 1


def test_adjacent_rows_differ_in_condition(case):
    for rows in case.lists:
        conditions = format_conditions(rows, case.factor_names)
        assert not any(first == second != "" for first, second in pairwise(conditions))


def test_only_fillers_repeat_across_lists(case):
    actual = Counter(pd.concat(case.lists)["sentence_id"])
    sentence_ids = [sentence.id for sentence in case.corpus.sentences]
    assert actual == {name: case.list_count if "filler" in name else 1 for name in sentence_ids}


def test_majority_condition_has_minimal_adjacent_repeats():
    corpus, design = build_materials([BETWEEN_ITEM_FACTOR], 9, 0)
    sentences = tuple(
        sentence for sentence in corpus.sentences if sentence.id not in ("1 speech", "3 speech")
    )
    design = replace(
        design,
        item_conditions={
            (sentence.id, "unspecified"): design.item_conditions[sentence.id, "unspecified"]
            for sentence in sentences
        },
    )
    for seed in range(10):
        (rows,) = build_sentence_lists(Corpus(sentences), design, seed)
        assert sum(first == second for first, second in pairwise(rows["verb"])) == 5 - 1 - 2


def test_fillers_with_many_gaps_do_not_add_lists():
    corpus, design = build_materials([STRUCTURE_FACTOR], 4, 3)
    texts = pd.DataFrame(
        {"sentence_id": [sentence.id for sentence in corpus.sentences], "order": "unspecified"}
    )
    words = pd.DataFrame({"target_id": list("abcd"), "position": 1, "start": [0, 2, 4, 6]})
    targets = texts.merge(words.assign(end=words["start"] + 1), how="cross")
    targets = targets[targets["sentence_id"].str.contains("filler") | (targets["target_id"] == "a")]
    texts = texts.assign(genre="news", text="a b c d " + texts["sentence_id"], before="", after="")
    lists = build_cloze_lists(texts, targets, design, 0)
    assert [rows["sentence_id"].str.contains("filler").sum() for rows in lists] == [3, 3]


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Group", "2"], ["own_Group", "own_2"]),
        (["tipo d'unità", "tipo d unita"], ["tipo_d_unita", "own_tipo_d_unita"]),
        (["sentence", "text"], ["own_sentence", "sentence"]),
        (["class", "level", "form", "type"], ["own_class", "own_level", "own_form", "own_type"]),
        (["item", "object", "order"], ["item", "object", "order"]),
    ],
)
def test_column_names_are_free_identifiers_in_psychopy(tmp_path, names, expected):
    write_stimulus_list(pd.DataFrame([dict.fromkeys(names, "a")]), tmp_path / "list.csv")
    assert list(read_rows(tmp_path / "list.csv")[0]) == expected


@pytest.mark.parametrize("text", ["-Vieni…", '- Vieni, è "tardi"!', "=1+1", "+animato", "@tu", "[+animato]"])
def test_formula_is_escaped_invisibly_in_csv_only(tmp_path, text):
    write_stimulus_list(pd.DataFrame({"code_": ["-1"], "text": [text]}), tmp_path / "list.csv")
    assert read_rows(tmp_path / "list.csv") == [{"code_": "-1", "sentence": f"\xa0{text}"}]
    assert json.loads((tmp_path / "list.json").read_text("utf-8")) == [{"code_": "-1", "sentence": text}]


def test_questionnaire_shows_no_apostrophe_before_a_dash(tmp_path):
    sentences = [{"text": "-Vieni a casa.", "targets": "casa"}]
    study = StudyFixture.create(tmp_path / "study", {"corpus": [], "sentences": sentences})
    study.run_in_process("corpus", "annotate", "cloze_lists", "publish-questionnaire")
    (row,) = read_rows(study.directory / "results/questionnaire/list-1.csv")
    assert row["sentence"].startswith("\xa0-Vieni a _")


def test_missing_sentence_is_an_error_until_its_item_is_complete(tmp_path):
    rows = ["item,size,text", "1,a,Piove.", "1,b,Nevica.", "2,a,Tuona.", "2,b,Gela.", "3,a,Grandina."]
    design = {"item": "item", "factors": {"size": ["a", "b"]}}
    study = StudyFixture.create(tmp_path / "study", {"corpus": ["items.csv"], "design": design})
    (study.directory / "items.csv").write_text("\n".join(rows), "utf-8")
    with pytest.raises(ClozeitError, match=r'Item "3".* has no sentence with size b'):
        study.run_in_process("corpus", "sentence_lists")
    (study.directory / "items.csv").write_text("\n".join([*rows, "3,b,Albeggia."]), "utf-8")
    assert "Lists: 2, with 3 sentences each" in study.run_in_process(
        "corpus", "sentence_lists", "publish-lists"
    )


def build_questionnaire_inputs(corpus):
    texts = pd.DataFrame(
        {"sentence_id": [sentence.id for sentence in corpus.sentences], "order": "unspecified"}
    )
    targets = texts.assign(target_id="a#1", position=1, start=0, end=1)
    return texts.assign(genre="news", text="a " + texts["sentence_id"], before="", after=""), targets


def test_item_without_a_gap_in_one_condition_is_an_error():
    corpus, design = build_materials([STRUCTURE_FACTOR], 2, 0)
    texts, targets = build_questionnaire_inputs(corpus)
    with pytest.raises(ClozeitError, match=r'Item "1".* has no sentence that has a target'):
        build_cloze_lists(texts, targets[:-1], design, 0)


def test_context_that_shows_another_answer_is_an_error_until_removed():
    texts, targets = build_questionnaire_inputs(build_materials([BETWEEN_ITEM_FACTOR], 0, 2)[0])
    with pytest.raises(ClozeitError, match='"filler 1" shows sentence "filler 0"'):
        build_cloze_lists(texts.assign(before=["", "a filler 0"]), targets, None, 0)
    assert len(build_cloze_lists(texts, targets, None, 0)[0]) == 2


def test_pairs_without_design_are_counterbalanced_without_a_model(tmp_path):
    pairs = [
        {"id": noun, "noncanonical": f"Dorme il {noun}.", "canonical": f"Il {noun} dorme."}
        for noun in ("gatto", "cane")
    ]
    study = StudyFixture.create(tmp_path / "study", {"corpus": [], "sentences": pairs})
    assert "Lists: 2, with 2 sentences each" in study.run_in_process(
        "corpus", "sentence_lists", "publish-lists"
    )
    lists = [pd.read_csv(study.directory / f"results/lists/list-0{number}.csv") for number in (1, 2)]
    assert all(sorted(rows["order"]) == ["canonical", "noncanonical"] for rows in lists)
    assert pd.concat(lists)["sentence"].nunique() == 4


def test_factor_is_prefixed_only_on_column_collision():
    factors = [Factor(name, ("a", "b"), True, own=True) for name in ("word", "text")]
    assert list(build_sentence_lists(*build_materials(factors, 4, 0), 0)[0])[2:] == [
        "word",
        "own_text",
        "text",
    ]
