"""analysis.R, run in R."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clozeit.analysis.tables.experiment import build_contrasts_table
from clozeit.output.results.csv_files import write_csv
from clozeit.output.results.r_script import infer_default_factors, render_analysis_script
from clozeit.schema.contrasts import Factor
from support.designs import BETWEEN_ITEM_FACTOR, POSITION_FACTOR, STRUCTURE_FACTOR, simulate_observations
from support.r_session import fit_fixed_effects, run_r, run_script
from support.synthetic import make_synthetic_study

SPECIAL_CHARACTER_FACTOR = Factor('=tipo "di`) frase', ("è così", '"); quit(status=3) #\\', "-1"), True)


def write_study_files(directory, tables, factors, measures):
    columns = {f"{name}.csv": write_csv([table], directory / f"{name}.csv") for name, table in tables.items()}
    (directory / "analysis.R").write_text(render_analysis_script(columns, factors, measures), "ascii")


@pytest.mark.parametrize(
    "factors",
    [
        [BETWEEN_ITEM_FACTOR],
        [STRUCTURE_FACTOR, POSITION_FACTOR, BETWEEN_ITEM_FACTOR],
        [SPECIAL_CHARACTER_FACTOR, STRUCTURE_FACTOR],
    ],
)
def test_r_estimates_equal_the_contrasts(tmp_path, factors):
    rows = simulate_observations(factors, 12)
    write_study_files(tmp_path, {"words": rows, "observations": rows}, factors, ["surprisal_bits"])
    expected = build_contrasts_table(rows, factors, ["surprisal_bits"])
    actual = fit_fixed_effects(tmp_path)
    assert sorted(actual.values()) == pytest.approx(sorted(expected["estimate"]), abs=1e-6)
    assert SPECIAL_CHARACTER_FACTOR in factors or actual == pytest.approx(
        dict(zip(expected["term"], expected["estimate"], strict=True))
    )


def test_script_without_a_design_fits_genre_by_order_on_typed_columns(tmp_path):
    words = make_synthetic_study().words
    ambiguous_ids = ["010", "NA", "=1"]
    replacements = dict(zip(words["sentence_id"].unique(), ambiguous_ids, strict=False))
    words["sentence_id"] = words["sentence_id"].replace(replacements)
    write_study_files(tmp_path, {"words": words}, infer_default_factors(words), None)
    code = "cat(sum(words$hit == TRUE), unique(words$sentence_id)[1:3], names(lme4::fixef(fits[[1]]))[-1])"
    terms = ["genre[poetry]", "order[noncanonical]", "genre[poetry]:order[noncanonical]"]
    assert run_r(tmp_path, code).split() == [str(words["hit"].sum()), *ambiguous_ids, *terms]


@pytest.mark.parametrize(
    ("pairs", "unpaired_genre"),
    [({"news": 6, "poetry": 6}, "prose"), ({"news": 6, "poetry": 6}, "essays"), ({"poetry": 6}, "news")],
)
def test_unpaired_genre_does_not_affect_the_order_effect(tmp_path, pairs, unpaired_genre):
    words = make_synthetic_study(pairs, unpaired_counts={unpaired_genre: 4}).words.assign(lemma=None)
    words = words.sort_values("target_id").groupby(["sentence_id", "order"]).head(3)  # a balanced design
    write_study_files(tmp_path, {"words": words}, infer_default_factors(words), None)
    means = words[words["paired"]].groupby(["order", "genre"])["surprisal_bits"].mean()
    expected = (means["noncanonical"] - means["canonical"]).mean()
    assert fit_fixed_effects(tmp_path)["order[noncanonical]"] == pytest.approx(expected, abs=1e-6)


def test_level_without_values_does_not_affect_other_effects(tmp_path):
    rows = simulate_observations([STRUCTURE_FACTOR, POSITION_FACTOR], 12)
    rows.loc[rows["place"] == "middle", "surprisal_bits"] = None
    write_study_files(
        tmp_path,
        {"words": rows, "observations": rows},
        [STRUCTURE_FACTOR, POSITION_FACTOR],
        ["surprisal_bits"],
    )
    means = rows.groupby("structure")["surprisal_bits"].mean()
    assert fit_fixed_effects(tmp_path)["structure[OVS]"] == pytest.approx(
        means["OVS"] - means["SVO"], abs=1e-6
    )


@pytest.mark.parametrize(("column", "grouping"), [("document_cluster", "document"), ("lemma", "lemma")])
def test_standard_error_in_r_allows_for_shared_documents_and_lemmas(tmp_path, column, grouping):
    rows = simulate_observations([BETWEEN_ITEM_FACTOR], 60)
    clusters = rows["item"].astype(int) % 10
    rows[column] = clusters.astype(str)
    rows["surprisal_bits"] += np.random.default_rng(0).normal(0, 20, 10)[clusters]
    write_study_files(
        tmp_path, {"words": rows, "observations": rows}, [BETWEEN_ITEM_FACTOR], ["surprisal_bits"]
    )
    means = rows.groupby(["verb", column])["surprisal_bits"].mean()
    expected = stats.ttest_ind(means["speech"], means["motion"]).statistic
    t_value, *groupings = run_r(
        tmp_path, "cat(coef(summary(fits[[1]]))[2, 3], names(fits[[1]]@flist))"
    ).split()
    assert (float(t_value), groupings) == (pytest.approx(expected, rel=1e-3), [grouping])


def test_order_effect_in_r_may_vary_by_document(tmp_path):
    words = make_synthetic_study({"poetry": 30}).words
    poems = words["sentence_id"].str.removeprefix("poetry-").astype(int) % 6
    words["document_cluster"] = poems.astype(str)
    words["surprisal_bits"] += 10 * (poems - 2.5) * np.where(words["order"] == "canonical", -1, 1)
    write_study_files(tmp_path, {"words": words}, infer_default_factors(words), None)
    assert "document:order" in run_r(tmp_path, "cat(names(fits[[1]]@flist))").split()


def test_constant_measure_does_not_stop_the_script(tmp_path):
    rows = simulate_observations([STRUCTURE_FACTOR], 6).assign(hit=0.0)
    write_study_files(
        tmp_path, {"words": rows, "observations": rows}, [STRUCTURE_FACTOR], ["hit", "surprisal_bits"]
    )
    assert list(fit_fixed_effects(tmp_path)) == ["structure[OVS]"]


def write_two_factor_study(directory, compute_values):
    """Write a study whose measure ``value_bits`` is ``compute_values(rows)``, and return its rows."""
    factors = [STRUCTURE_FACTOR, POSITION_FACTOR]
    rows = simulate_observations(factors, 12)
    rows["value_bits"] = compute_values(rows)
    write_study_files(directory, {"words": rows, "observations": rows}, factors, ["value_bits"])
    return rows


def test_regular_fit_prints_t_values_and_no_warning(tmp_path):
    rows = simulate_observations([STRUCTURE_FACTOR], 12)
    write_study_files(tmp_path, {"words": rows, "observations": rows}, [STRUCTURE_FACTOR], ["surprisal_bits"])
    assert re.findall("t value\n|WARNING", run_script(tmp_path)) == ["t value\n"]


def compute_item_means(rows):
    """Return values that do not depend on ``structure``, which leaves the mixed model no residual."""
    return rows.groupby(["item", "place"])["surprisal_bits"].transform("mean")


@pytest.mark.parametrize(
    ("compute_values", "reason"),
    [
        (compute_item_means, "no residual variance"),
        (lambda rows: (compute_item_means(rows) > 12) * 1.0, "five values or fewer"),
    ],
    ids=["no residual", "hits"],
)
def test_degenerate_fit_prints_the_plain_estimates_and_the_reason(tmp_path, compute_values, reason):
    means = write_two_factor_study(tmp_path, compute_values).groupby("place")["value_bits"].mean()
    output = run_script(tmp_path)
    estimate = re.search(r"^place\[middle\] +(\S+)$", output, re.MULTILINE)[1]
    assert float(estimate) == pytest.approx(means["middle"] - means[POSITION_FACTOR.levels[0]], abs=1e-5)
    assert reason in output


def test_singular_fit_names_the_term_without_variance(tmp_path):
    rows = simulate_observations([STRUCTURE_FACTOR], 12)
    rows["surprisal_bits"] -= rows.groupby("item")["surprisal_bits"].transform("mean")
    write_study_files(tmp_path, {"words": rows, "observations": rows}, [STRUCTURE_FACTOR], ["surprisal_bits"])
    assert "WARNING: the fit is singular: the variance of (1 | item) is" in run_script(tmp_path)


def test_singular_fit_of_participants_is_explained(tmp_path):
    rows = simulate_observations([STRUCTURE_FACTOR], 12)
    trials = rows.merge(pd.DataFrame({"participant": list("abcdef")}), how="cross")
    values = trials["surprisal_bits"] + np.random.default_rng(0).normal(size=len(trials))
    values -= values.groupby(trials["participant"]).transform("mean")
    trials = trials.assign(human_level="sentence", human_measure="rating", human_value=values)
    tables = {"words": rows, "observations": rows, "human_trials": trials}
    write_study_files(tmp_path, tables, [STRUCTURE_FACTOR], ["surprisal_bits"])
    output = run_script(tmp_path)
    assert re.search(r"== people.*WARNING: the fit is singular.*\(1 \| participant\)", output, re.DOTALL)
