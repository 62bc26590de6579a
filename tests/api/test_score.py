"""``score_words``, ``score_sentences`` and ``clozeit score``, compared with a study of the same rows."""

import pandas as pd
import pytest

import clozeit
from clozeit.cli.main import main
from clozeit.models.engine import Engine
from clozeit.pipeline import in_memory
from support.studies import StudyFixture, skip_steps
from support.tiny_models import make_bert, make_causal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ITEMS = pd.DataFrame(  # model-written
    [
        {"id": "verse", "genre": "Poetry", "text": "Tace l’anima stanca,\nE dorme il mare.", "word": "=1+1"},
        {"id": "news", "genre": "news", "text": "L’uomo ha rinviato il voto.", "before": "Era tardi."},
        {"id": "targets", "genre": "news", "text": "La neve scende lenta.", "targets": "neve; lenta"},
        {
            "id": "pair",
            "genre": "news",
            "noncanonical": "Sui tetti dorme il gatto.",
            "canonical": "Il gatto dorme sui tetti.",
        },
    ],
    index=[30, 10, 40, 20],
).assign(speaker=["a", "b", "a", "c"])
CANDIDATE_COLUMNS = {  # they need the scoring of candidates
    *("best_candidate", "cosine", "cosine_standardised", "reason", "unjudged_parts", "first_piece"),
    *("morphological", "lexical", "syntactic", "semantic"),
    *("chance_morphological", "chance_lexical", "chance_syntactic", "chance_semantic"),
    *("linguistic_score", "weighted_score", "chance_score", "corrected_score"),
}
KINDS = ["masked", "causal"]


def select_items(context):
    """Return the items, with ids and a column that distinguish the study's two corpus entries."""
    return ITEMS.assign(id=ITEMS["id"] + f"-{context}", entry=f"entry {context}")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("score")
    models = [str(make_bert(directory / "masked")), str(make_causal(directory / "causal"))]
    corpus = [{"path": f"items{context}.csv", "context": context} for context in (0, 1)]
    config = {"models": models, "corpus": corpus, "targets": "all", "sentence_pll": True, "set_methods": []}
    study = StudyFixture.create(directory / "study", config)
    for context in (0, 1):
        select_items(context).to_csv(study.directory / f"items{context}.csv", index=False)
    with skip_steps("statistics", "report"):
        study.run_in_process()
    return study


@pytest.fixture
def models(study):
    """The directory of each kind of model. The test runs with the study's cache."""
    with study.patch_environment():
        yield {kind: str(study.directory.parent / kind) for kind in KINDS}


@pytest.fixture
def model(models):
    return models["masked"]


def select_study_rows(study, table, model, context):
    rows = study.load_results()[table]
    return rows[(rows["model"] == model) & (rows["entry"] == f"entry {context}")].reset_index(drop=True)


def assert_shared_columns_equal(actual, expected):
    """Compare by value: a CSV file has ten digits, and no empty string that is not a missing value."""
    columns = expected.columns.intersection(actual.columns)
    pd.testing.assert_frame_equal(
        actual[columns].astype(object).replace("", None).fillna("missing"),
        expected[columns].astype(object).fillna("missing"),
        check_dtype=False,
        rtol=1e-8,
    )


@pytest.mark.parametrize("context", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_words_equal_a_study(study, models, kind, context):
    actual = clozeit.score_words(select_items(context), models[kind], context=context)
    assert_shared_columns_equal(actual, select_study_rows(study, "words", models[kind], context))


def test_words_lack_only_the_scores_of_candidates(study, model):
    actual = clozeit.score_words(select_items(0), model)
    assert set(study.load_results().words) - set(actual) == CANDIDATE_COLUMNS


@pytest.mark.parametrize("kind", KINDS)
def test_sentences_equal_a_study(study, models, kind):
    actual = clozeit.score_sentences(select_items(0), models[kind])
    expected = select_study_rows(study, "sentences", models[kind], 0)
    assert set(expected) - set(actual) == {"masked", "predicted", "linguistic_score", "surprisal_bits"}
    assert_shared_columns_equal(actual, expected)


def test_predictions_of_a_study_are_reused(model, monkeypatch):
    monkeypatch.setattr(Engine, "run_inference", lambda *_: pytest.fail("A query was not cached."))
    assert len(clozeit.score_words(ITEMS, model)) == 8 + 6 + 2 + 2 * 5


def test_named_model_stays_loaded(model, monkeypatch):
    clozeit.score_sentences("Il vento muove le foglie.", model)
    monkeypatch.setattr(Engine, "__init__", lambda *_: pytest.fail("The model was loaded again."))
    assert len(clozeit.score_words("Il lago riflette le stelle.", model)) == 5


@pytest.mark.parametrize("kind", KINDS)
def test_new_sentence_needs_one_call_of_the_engine(models, kind, monkeypatch):
    run_inference, calls = Engine.run_inference, []
    monkeypatch.setattr(Engine, "run_inference", lambda *args: calls.append(args) or run_inference(*args))
    clozeit.score_words("Indugia pigramente quell'ombra violacea.", models[kind])
    assert len(calls) == 1


def test_batches_do_not_change_the_result(model, monkeypatch):
    expected = clozeit.score_words(ITEMS, model, context=1)
    monkeypatch.setattr(in_memory, "_BATCH_SIZE", 3)
    pd.testing.assert_frame_equal(clozeit.score_words(ITEMS, model, context=1), expected)


def test_content_targets_exclude_function_words(model):
    words = clozeit.score_words("Il gatto dorme sui tetti.", model, targets="content")
    assert words["word"].tolist() == ["gatto", "dorme", "tetti"]


def test_sentence_without_a_target_is_reported(model):
    with pytest.warns(UserWarning, match=r"data, row 1 .*No word is masked"):
        clozeit.score_words(["e di", "Il gatto dorme."], model, targets="content")


def test_similar_warnings_are_summarized(model):
    texts = [f"Il {noun} guarda un altro {noun}." for noun in ("gatto", "cane", "lupo", "topo", "gallo")]
    with pytest.warns(UserWarning, match="is repeated.*5 rows are like this") as caught:
        clozeit.score_words(texts, model)
    assert len(caught) == 1


def test_explain_reads_the_rows_of_a_data_frame(model):
    words = clozeit.explain(pd.DataFrame({"sentence": ["Il gatto dorme."], "rating": [6.5]}), model)
    assert words[["word", "rating"]].to_numpy().tolist() == [["gatto", 6.5], ["dorme", 6.5]]


def test_command_writes_the_cells_of_a_study(study, model, tmp_path):
    output_path = tmp_path / "words.csv"
    assert (
        main(["score", "items1.csv", "--model", model, "--context", "1", "--output", str(output_path)]) == 0
    )
    actual, expected = (
        pd.read_csv(path, dtype=str, encoding="utf-8-sig") for path in (output_path, "results/words.csv")
    )
    expected = expected[(expected["model"] == model) & (expected["entry"] == "entry 1")]
    assert actual["own_word"][0] == "'=1+1"
    pd.testing.assert_frame_equal(
        actual.drop(columns="text"), expected[actual.columns.drop("text")].reset_index(drop=True)
    )


@pytest.mark.parametrize("output", ["items.csv", "link.csv", "words.xlsx", "absent/words.csv"])
def test_command_rejects_an_unsafe_output(model, tmp_path, output):
    input_path = tmp_path / "items.csv"
    input_path.write_text("text\nIl gatto dorme.\n")
    (tmp_path / "link.csv").symlink_to(input_path)
    assert main(["score", str(input_path), "--model", model, "--output", str(tmp_path / output)]) == 1
    assert input_path.read_text() == "text\nIl gatto dorme.\n"
