"""An experiment with named participants, from their files to the report."""

import html
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

from clozeit.output.report.participants import build_participant_comparisons
from support.leak_search import find_leaks
from support.r_session import run_r
from support.readme_checks import assert_documented
from support.studies import StudyFixture
from support.tiny_models import make_xlmr

NAMES = [f"Zefirina Q{letter}x" for letter in "abcdefghijkl"]
SECRETS = ["Zefirina", "@posta", "Diagnosi", "dislessia", "Recapito"]
SUBJECTS = ["contadino", "pastore", "nonno", "vicino", "ragazzo", "medico"]
# The rare noun has more tokens, so even a random model gives it a higher surprisal.
NOUNS = {"frequent": "casa", "rare": "zangolatrice"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("experiment"), np.random.default_rng(0)
    rows = [
        (f"{item}-{noun}", item, noun, f"Il {subject} guarda [la {word}] ogni giorno.")
        for item, subject in enumerate(SUBJECTS)
        for noun, word in NOUNS.items()
    ]
    corpus = pd.DataFrame(rows, columns=["id", "item", "noun", "text"])
    design = {"item": "item", "factors": {"noun": list(NOUNS)}}
    config = {
        "models": [str(make_xlmr(directory / "tiny"))],
        "corpus": "frasi.csv",
        "marks": True,
        "design": design,
    }
    study = StudyFixture.create(directory / "study", config | {"set_methods": []})
    corpus.to_csv(study.directory / "frasi.csv", index=False)

    participants = pd.DataFrame(
        {"Subject": NAMES, "intercept": rng.normal(0, 60, 12), "slope": rng.normal(0, 40, 12)}
    )
    trials = participants.merge(
        corpus.assign(text=corpus.text.str.replace(r"[\[\]]", "", regex=True)), how="cross"
    )
    trials = trials.assign(rare=trials.noun == "rare", Recapito=trials.Subject + "@posta.example").sample(
        frac=0.9, random_state=0
    )
    rated = trials.assign(
        voto=(4 + 2 * trials.rare + trials.intercept / 60 + rng.normal(0, 0.5, len(trials))).round()
    )
    rated[["Subject", "Recapito", "text", "voto"]].to_csv(study.directory / "Zefirina voti.csv", index=False)
    phrases = trials.text.str.extract(r"(.*) (la \w+) (.*)").apply(list, axis=1)
    times = trials.assign(word=phrases, token=[[1, 2, 3]] * len(trials)).explode(["word", "token"])
    effect = times.rare * (150 + times.slope + 20 * times["item"])
    times["ms"] = (600 + times.intercept + effect + rng.normal(0, 30, len(times))).round()
    times = times.rename(columns={"id": "sentence_id"})
    times[["Subject", "sentence_id", "token", "word", "ms"]].to_csv(
        study.directory / "tempi.csv", index=False
    )

    (study.directory / "back").mkdir()
    # Every participant answers with the word of the other condition.
    for number, name in enumerate(NAMES[:4]):
        (presented_noun, _), (_, response) = list(NOUNS.items())[:: 1 if number % 2 else -1]
        book = openpyxl.Workbook()
        book.active.title = name
        book.create_sheet("Diagnosi").append(["dislessia"])
        book.active.append(["sentence_id", "target_id", "answer", "Diagnosi"])
        for item in range(6):
            book.active.append(
                [
                    f"{item}-{presented_noun}",
                    NOUNS[presented_noun],
                    response,
                    "dislessia",
                    f"{name}@posta.example",
                ]
            )
        book.save(study.directory / f"back/{name}.xlsx")
    human = {"words": {"path": "tempi.csv", "measures": "ms"}, "answers": "back/*"}
    human["sentences"] = {"path": "Zefirina voti.csv", "measures": "voto", "where": {"Subject": NAMES[1:]}}
    study.configure(human=human)
    study.output, study.times = study.run_in_process(draw_figures=True), times
    page = (study.directory / "results/report.html").read_text("utf-8")
    study.page = " ".join(html.unescape(page).split())
    return study


def test_output_contains_no_private_data(study):
    assert {secret for _, secret in find_leaks(study.directory / "back", SECRETS)} == set(SECRETS[:4])
    assert find_leaks(study.directory / "results", SECRETS) == set()
    assert not any(secret in study.output for secret in SECRETS)


def test_participants_get_anonymous_ids(study):
    results = study.load_results()
    assert set(results.human_trials.participant) == {f"P{n:03}" for n in range(1, 17)}


def test_published_warning_uses_file_labels(study):
    results = study.load_results()
    assert results.warnings.message.str.contains("answers file 1.*Other files like this: 3").any()


def test_results_are_documented(study):
    assert_documented(study, user_columns={"item", "noun", "ms", "voto"})


def test_answers_count_for_all_sentences_sharing_the_gap(study):
    gaps = study.load_results().human_gaps
    assert gaps[["n_answers", "cloze_probability"]].to_numpy().tolist() == [[4, 0.5]] * 12
    (effect,) = (
        study.load_results().human_contrasts.query("human_measure == 'cloze_probability'").itertuples()
    )
    assert (effect.ci_low, effect.estimate, effect.ci_high) == pytest.approx((-1, 0, 1), abs=1e-6)


def test_phrase_surprisal_is_the_sum_over_its_words(study):
    results = study.load_results()
    phrases = results.human_words.query("token == 4").set_index("sentence_id")
    words = results.words.groupby("sentence_id").surprisal_bits.sum()
    assert set(phrases.text) == {"la casa", "la zangolatrice"}
    assert set(phrases.n_tokens) == {2}
    assert phrases.surprisal_bits.to_dict() == pytest.approx(words.to_dict(), abs=0.001)


def test_region_time_is_the_phrase_time(study):
    results = study.load_results()
    trials = results.human_trials.query("human_measure == 'ms'")
    assert sorted(trials.human_value) == sorted(study.times.query("token == 2").ms)


def test_participant_contrasts_match_lme4(study):
    code = "for (fit in fits[grep('^people.*(ms|voto)', names(fits))]) cat(coef(summary(fit))[2, 1:2], '')"
    expected = np.array(run_r(study.directory / "results", code).split(), float).reshape(2, 2)
    actual = study.load_results().human_contrasts[:2]
    errors = (actual.ci_high - actual.estimate) / stats.t.ppf(0.975, actual.degrees_of_freedom)
    assert np.column_stack([actual.estimate, errors]) == pytest.approx(expected, rel=0.002)
    assert actual.n_participants.tolist() == [12, 11]


def test_report_states_agreement_of_participants_with_model(study):
    expected = "The participants disagree with the model on noun (voto); they agree on noun (ms)"
    for text in (study.page, " ".join(study.output.split())):
        assert expected in text


def test_report_includes_participant_figures(study):
    for name in ("people_conditions", "people_surprisal"):
        assert f'id="figure-{name}"' in study.page
        assert (study.directory / f"results/figures/{name}.pdf").is_file()


def test_higher_setting_reverses_the_scale(study):
    results = study.load_results()
    results.manifest["settings"]["human"]["sentences"]["higher"] = {"voto": "harder"}
    (rated,) = (
        comparison
        for comparison in build_participant_comparisons(results, results.manifest)
        if comparison.human_effects.measure == "voto"
    )
    assert (rated.effects[0].human_sign, rated.effects[0].outcome) == (-1, "agree")


def test_methods_section_describes_participant_statistics(study):
    assert re.search(r"mixed model.*?Baayen et al\. 2008.*?Satterthwaite", study.page)
    assert "Luke, S. G." in study.page
    assert "by item or sentence, by document or by lemma" in study.page
    assert "entropy of the answers were tested by items only" in study.page
