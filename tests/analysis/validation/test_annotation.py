"""The annotation metrics on synthetic analyses, and the whole evaluation on a few treebank sentences."""

import pytest

from clozeit.analysis.validation import annotation
from clozeit.corpus.selection import select_sentences
from clozeit.schema.records import Analysis

NOUN = Analysis("NOUN", "sera", "Number=Sing")
ARTICLE = Analysis("DET", "il")


@pytest.fixture(scope="module")
def synthetic_checks():
    gold = [[ARTICLE, NOUN, NOUN, NOUN], [ARTICLE, NOUN]]
    predicted = [
        [ARTICLE, NOUN, NOUN, Analysis("NOUN", "Sera", "Number=Plur")],
        [NOUN, Analysis("ADJ", "sero")],
    ]
    baseline = [[ARTICLE] * 4, [ARTICLE, NOUN]]
    rows = annotation.evaluate_analyses("toy", gold * 50, predicted * 50, baseline * 50)
    return {row.check: row for row in rows}


@pytest.mark.parametrize(
    ("metric", "word_count", "expected"),
    [
        (annotation.LEMMA_ACCURACY, 200, 3 / 4),
        (annotation.CONTENT_WORD_ACCURACY, 300, 5 / 6),
        (annotation.UPOS_ACCURACY, 200, 3 / 4),
        (annotation.FEATURE_ACCURACY, 200, 2 / 4),
    ],
)
def test_accuracy_is_proportion_of_word_forms(synthetic_checks, metric, word_count, expected):
    row = synthetic_checks[metric]
    assert (row.data, row.n, row.estimate) == ("toy", word_count, expected)


def test_baseline_is_accuracy_of_baseline_analyses(synthetic_checks):
    assert synthetic_checks[annotation.LEMMA_ACCURACY].baseline == 1 / 4


def test_confidence_interval_is_clustered_by_sentence(synthetic_checks):
    row = synthetic_checks[annotation.LEMMA_ACCURACY]
    # Each of 100 sentences has a residual of 3/4 of a word, in 200 words. Unclustered, the width is 0.12.
    assert row.ci_high - row.ci_low == pytest.approx(2 * 1.98 * 0.75 * 100**0.5 / 200, rel=0.04)


def test_error_recall_covers_content_words_of_either_annotation():
    gold = [[ARTICLE, NOUN, NOUN, NOUN, ARTICLE]]
    predicted = [[Analysis("PRON", "lo"), ARTICLE, Analysis("NOUN", "sero"), NOUN, NOUN]]

    recall, flag_rate = annotation.evaluate_flags("toy", gold, predicted, [[False, True, False, True, True]])

    assert (recall.n, recall.estimate) == (3, 2 / 3)
    assert (flag_rate.n, flag_rate.estimate) == (5, 3 / 5)


@pytest.fixture(scope="module")
def treebank_checks(test_data):
    """The table for the first 40 sentences of each treebank."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOZEIT_MIRROR", str(test_data))
        patch.setattr(
            annotation,
            select_sentences.__name__,
            lambda *arguments: (select_sentences(*arguments)[0][:40], []),
        )
        return annotation.evaluate_annotation(seed=0).set_index(["check", "data"])


def test_lemma_accuracy_on_verse_exceeds_spacy_baseline(treebank_checks):
    row = treebank_checks.loc[annotation.LEMMA_ACCURACY, "Dante"]
    assert row.baseline < row.ci_low < row.estimate < row.ci_high


def test_gold_annotation_does_not_leak_into_predictions(treebank_checks):
    assert treebank_checks.loc[annotation.LEMMA_ACCURACY, "Dante"].ci_high < 1


def test_only_rows_with_threshold_have_outcome(treebank_checks):
    assert treebank_checks.loc[annotation.LEMMA_ACCURACY, "Dante"].target == pytest.approx(0.88)
    assert treebank_checks.target.notna().sum() == 8
    assert list(treebank_checks.met.isna()) == list(treebank_checks.target.isna())


def test_flag_rate_threshold_is_upper_bound(treebank_checks):
    flag_rate = treebank_checks.loc[annotation.FLAG_RATE, "Dante"]
    assert flag_rate.met == (flag_rate.estimate <= 0.25)


def test_error_recall_exceeds_random_flagging(treebank_checks):
    recall = treebank_checks.loc[annotation.ERROR_RECALL, "Dante"]
    assert recall.baseline == treebank_checks.loc[annotation.FLAG_RATE, "Dante"].estimate
    assert recall.ci_low > recall.baseline
