"""The workflow's steps on returned questionnaires, reading times and ratings."""

import re
from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from clozeit import word_similarity
from clozeit.config.loader import load_config
from clozeit.core.files import write_json
from clozeit.corpus.loader import read_corpus
from clozeit.output.results.readme import render_auxiliary_readme
from clozeit.planning.dependency_records import StepDirectory
from clozeit.planning.plan import build_plan
from clozeit.schema.tables import RESULT_COLUMNS, RESULT_TABLES
from clozeit.steps import people_tables
from clozeit.steps.job import run_job
from clozeit.steps.nested_study import run_study
from support.readme_checks import assert_readme_describes_files
from support.studies import CHECKOUT, link_shared_resources
from support.tiny_models import make_xlmr

PARTICIPANT_COUNT = 4  # for each list: the first three type the missing word, and the last types "cosa"
ANSWER_FUNCTIONS = [str.lower, str.upper, " {} ".format, lambda word: "cosa"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("people")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        link_shared_resources(directory / "cache")
        patch.setenv("CLOZEIT_CACHE", str(directory / "cache"))
        design = {"factors": {"order": ["canonical", "noncanonical"]}}
        keys = {"models": str(make_xlmr(directory / "tiny")), "design": design}
        keys["corpus"] = {"path": str(CHECKOUT / "data/corpus.csv"), "sample": 6}
        config, work, completed_steps = load_config([], keys), directory / "work", []
        write_json(work / "plan.json", build_plan(config))
        for name in ("model/0", "corpus", "annotate", "cloze_lists"):
            run_job(StepDirectory(work, name), completed_steps, 1)
            completed_steps.append(StepDirectory(work, name))
        texts = {(s.id, v.order): v.text for s in read_corpus(config, []).sentences for v in s.versions}
        answer_counts = fill_questionnaires(work / "cloze_lists/files", directory, texts)
        rng = np.random.default_rng(0)
        times = pd.DataFrame(
            [
                (*key, token, word)
                for key, text in texts.items()
                for token, word in enumerate(text.split(), 1)
            ],
            columns=["sentence_id", "order", "token", "word"],
        )
        times = times.assign(gaze_ms=rng.normal(200 + 10 * times.word.str.len(), 20).round(1)).drop(index=4)
        times.to_csv("times.csv", sep=";", decimal=",", index=False)
        ratings = pd.DataFrame(list(texts), columns=["sentence_id", "order"]).assign(
            rating=rng.permutation(12)
        )
        ratings.to_csv("ratings.csv", index=False)
        human = {"words": {"path": "times.csv", "measures": "gaze_ms"}, "answers": "back-*"}
        human["sentences"] = {"path": "ratings.csv", "measures": "rating"}

        def run_variant(**overrides):
            settings = load_config([], keys | {"human": human} | overrides).settings
            return SimpleNamespace(
                **run_study(directory / f"run {len(overrides)}", settings, [work / "model/0"], 1)
            )

        content, all_words = run_variant(), run_variant(targets="all")
        yield SimpleNamespace(
            content=content, all_words=all_words, answer_counts=answer_counts, ratings=ratings, work=work
        )


def fill_questionnaires(lists, directory, texts):
    """Answer each list as one participant in the CSV file and the others in the workbook."""
    answer_counts = defaultdict(Counter)
    for file in lists.glob("*.csv"):
        rows = pd.read_csv(file)
        assert sorted(rows.sentence_id) == sorted({name for name, _ in texts})
        missing = [
            texts[row.sentence_id, row.order].removeprefix(left).removesuffix(right)
            for row in rows.itertuples()
            for left, right in [re.split("_+", row.sentence)]
        ]
        assert [word.lower() for word in missing] == [name.partition("#")[0] for name in rows.target_id]
        rows.assign(answer=missing).to_csv(directory / f"back-{file.name}", sep=";", index=False)
        book = openpyxl.load_workbook(file.with_suffix(".xlsx"))
        assert not any("#" in str(cell) for row in book.active.values for cell in row)
        for participant in range(1, PARTICIPANT_COUNT):
            for row, word in zip(book.active.iter_rows(min_row=4), missing, strict=True):
                row[4].value = ANSWER_FUNCTIONS[participant](word)
            book.save(directory / f"back-{file.stem}-{participant}.xlsx")
        for row, word in zip(rows.itertuples(), missing, strict=True):
            answer_counts[row.sentence_id, row.order, row.target_id].update({word.lower(): 3, "cosa": 1})
    return answer_counts


def test_returned_questionnaires_give_expected_cloze_statistics(study):
    answers, keys = study.content.answers, ["sentence_id", "order", "target_id"]
    actual = {
        key: dict(zip(group.answer, group["count"], strict=True)) for key, group in answers.groupby(keys)
    }
    assert actual == study.answer_counts
    assert set(actual) == set(study.content.words.set_index(keys).index)
    assert answers.cloze_probability.tolist() == [0.75, 0.25] * len(actual)
    gaps = study.content.human_gaps
    assert (gaps.cloze_probability == 0.75).all()
    assert np.allclose(gaps.cloze_entropy_bits, stats.entropy([3, 1], base=2))
    assert np.allclose(gaps.cloze_score, 0.75 + answers[~answers.is_target].linguistic_score / 4)
    noun = answers[~answers.is_target].merge(study.content.words.query("upos == 'NOUN'")[keys]).iloc[0]
    assert noun.semantic == pytest.approx(word_similarity(noun.word, "cosa").semantic)
    table = study.content.cloze
    assert table.source.tolist() == ["people", gaps.model[0]] * 4
    assert np.allclose(table[table.source == "people"].probability, 0.75)


def test_token_surprisal_sums_its_forms_for_any_targets(study):
    keys = ["sentence_id", "order", "token"]
    forms = study.all_words.words.groupby(keys).surprisal_bits
    assert forms.size().max() > 1
    assert len(study.content.words) < len(study.all_words.words)
    for tokens in (study.content.human_words, study.all_words.human_words):
        assert len(tokens) == len(forms) - 1
        assert np.allclose(tokens.surprisal_bits, tokens[keys].join(forms.sum(), on=keys).surprisal_bits)
    partial = study.content.human_words.query('text.str.contains("\'")', engine="python")
    assert len(partial)
    assert partial.linguistic_score.isna().all()


def test_log_likelihood_gain_matches_statsmodels(study):
    tokens, keys = study.all_words.human_words, ["sentence_id", "order", "token"]
    words = study.all_words.words.assign(length=lambda frame: frame.word.str.len()).groupby(keys)
    predictors = pd.DataFrame(
        {"f": words.zipf.min(skipna=False), "n": words.length.sum(), "s": words.surprisal_bits.sum()}
    )
    rows = tokens[[*keys, "gaze_ms"]]
    for lag in range(3):  # a token without a time still counts as a predecessor
        rows = rows.assign(lagged_token=rows.token - lag).join(
            predictors.add_suffix(str(lag)), on=[*keys[:2], "lagged_token"]
        )
    rows = rows.dropna()
    folds, gain = np.maximum(np.ceil(np.arange(len(rows)) * 10 / (len(rows) - 1)), 1), 0
    for sign, pattern in ((1, r"^[fns]\d"), (-1, r"^[fn]\d")):
        x = sm.add_constant(rows.filter(regex=pattern))
        for is_held_out in (folds == fold for fold in range(1, 11)):
            fit = sm.OLS(rows.gaze_ms[~is_held_out], x[~is_held_out]).fit()
            gain += (
                sign
                * stats.norm.logpdf(
                    rows.gaze_ms[is_held_out], fit.predict(x[is_held_out]), fit.scale**0.5
                ).sum()
            )
    (row,) = study.content.human.query(
        "human_measure == 'gaze_ms' and measure == 'surprisal_bits'"
    ).itertuples()
    assert (row.delta_loglik, row.delta_loglik_n) == (pytest.approx(gain / len(rows), abs=1e-5), len(rows))


def test_reading_time_correlation_matches_scipy(study):
    tokens = study.all_words.human_words
    (row,) = study.content.human.query(
        "human_measure == 'gaze_ms' and measure == 'surprisal_bits'"
    ).itertuples()
    assert row.spearman == pytest.approx(stats.spearmanr(tokens.gaze_ms, tokens.surprisal_bits)[0], abs=1e-3)


def test_rating_correlation_matches_scipy(study):
    merged = study.content.sentences.merge(study.ratings)
    (row,) = study.content.human.query(
        "human_measure == 'rating' and measure == 'surprisal_bits'"
    ).itertuples()
    assert (row.n, row.spearman) == (
        12,
        pytest.approx(stats.spearmanr(merged.rating, merged.surprisal_bits)[0]),
    )


def test_rating_contrast_matches_paired_t_test(study):
    wide = study.ratings.pivot(index="sentence_id", columns="order", values="rating")
    (effect,) = study.content.human_contrasts.query("human_measure == 'rating'").itertuples()
    assert effect.estimate == pytest.approx((wide.noncanonical - wide.canonical).mean())
    assert effect.p_value == pytest.approx(stats.ttest_rel(wide.noncanonical, wide.canonical).pvalue)


@pytest.mark.slow
def test_public_data_sets_run_as_studies(study, test_data, monkeypatch):
    run_set, sheets = people_tables._run_public_study, {}

    def run_truncated(job, public, models):
        first = public.corpus.head(6)
        sheet = sheets[public.level] = public.sheet[public.sheet.sentence_id.isin(first.id)]
        return run_set(job, public._replace(corpus=first, sheet=sheet), models)

    monkeypatch.setattr(people_tables, "_run_public_study", run_truncated)
    monkeypatch.setenv("CLOZEIT_MIRROR", str(test_data))
    run_job(StepDirectory(study.work, "people_tables"), [StepDirectory(study.work, "model/0")], 1)
    tables = {file.stem: pd.read_csv(file) for file in study.work.glob("people_tables/files/*.csv")}
    files = {file.name: file for file in study.work.glob("people_tables/files/*")}
    assert len(tables) == 7
    assert_readme_describes_files(render_auxiliary_readme(files, "people"), files, subdirectory="people")
    times = tables["reading_times"].query("measure == 'surprisal_bits' and human_measure == 'gaze_ms'")
    assert times.n.iloc[0] == len(sheets["words"])
    assert set(tables["ratings"].n) == {12}
    assert set(tables["word_order"].n) == {6}
    assert set(tables["gap_fillers_cloze"].gaps) == {6}


def test_participant_table_columns_are_declared(study):
    tables = {
        name: rows for name, rows in vars(study.content).items() if re.match("human|answers|cloze", name)
    }
    undeclared = {
        column
        for name, rows in tables.items()
        for column in rows
        if column not in (*RESULT_COLUMNS[name], *RESULT_TABLES[name].report_flags.split())
    }
    assert len(tables) == 10
    assert undeclared == {"gaze_ms", "rating"}
