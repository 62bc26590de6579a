"""A word's cause and explanation agree with the rest of its row."""

import re

import numpy as np
import pandas as pd
import pytest

from clozeit.analysis.tables.support import select_supporting_words
from clozeit.pipeline.decomposition import decompose_surprisal

DEFAULTS = {"model": "m", "sentence_id": "s", "target_id": "sera#1", "order": "unspecified", "n_pieces": 1}
DEFAULTS |= {"band": "HIGH", "lemma_band": "LOW", "frequency_absent": False, "hit": False}
DEFAULTS |= {"pieces_differ": False, "kind": "masked"}


def build_word(frequency, prior, surprisal, **columns):
    bits = {"frequency_surprisal_bits": frequency, "prior_bits": prior, "surprisal_bits": surprisal}
    return DEFAULTS | bits | columns


def explain_words(*rows):
    return decompose_surprisal(pd.DataFrame(rows))


@pytest.mark.parametrize(
    ("row", "cause", "reason"),
    [
        (build_word(14.0, 15.0, 9.0, hit=True), "none", "Among the model's candidates."),
        (build_word(14.0, 25.0, 20.0, hit=True), "none", "this exact form little probability"),
        (build_word(22.0, 30.0, 7.0, n_pieces=2), "none", "no one-token candidate can match its 2 tokens"),
        (build_word(14.0, 15.0, 6.9), "none", "not among its candidates"),
        (build_word(22.0, 23.0, 16.0, band="VERY_LOW"), "rarity", "it is rare (one word in 4,200,000)."),
        (build_word(19.0, 19.0, 11.0, band="LOW", lemma_band="HIGH"), "rarity", "this form is uncommon"),
        (
            build_word(27.0, 28.0, 21.0, band="VERY_LOW", frequency_absent=True),
            "rarity",
            "the frequency list",
        ),
        (build_word(21.7, 48.3, 46.5, n_pieces=4), "vocabulary", "splits it into 4 subword tokens"),
        (build_word(13.0, 19.0, 11.0), "vocabulary", "less than its frequency suggests"),
        (build_word(12.0, 12.0, 10.0), "context", "helps only in part"),
        (build_word(12.0, 12.0, 12.5), "context", "no clear help"),
        (build_word(12.0, 12.0, 17.0), "context", "less expected here"),
        (build_word(21.0, 21.0, 21.0, band="LOW"), "context", "and also because it is uncommon"),
        (build_word(17.0, 12.0, 17.5), "context", "no clear help"),  # the prior is too low to show a loss
        (build_word(24.4, 16.9, 17.0, band="VERY_LOW"), "mixed", "for several reasons: it is rare"),
        (build_word(21.0, 21.0, 19.0, band="LOW"), "mixed", "for several reasons"),
        (build_word(17.0, 17.5, 9.5), "mixed", "no one cause stands out"),  # zio: common, and well helped
        (build_word(np.nan, 25.0, 17.0, n_pieces=2), "vocabulary", "ranks cannot tell apart"),
        (build_word(np.nan, 25.0, 17.0, n_pieces=2, band="LOW"), "mixed", "splits it into 2 subword tokens"),
        (build_word(np.nan, 25.0, 17.0, band="LOW"), "rarity", "it is uncommon."),
        (build_word(np.nan, 25.0, 17.0), "mixed", "no one cause stands out"),
        (build_word(np.nan, 14.0, 20.0), "context", "ranks cannot tell apart"),
    ],
)
def test_cause_is_the_dominant_component(row, cause, reason):
    (actual,) = explain_words(row).itertuples()
    assert actual.cause == cause
    assert reason in actual.explanation


def test_leading_component_under_half_of_the_excess_gives_mixed_cause():
    # The excesses are 24.4 - 15 = 9.4 for rarity, 5.4 for the vocabulary and 8 + 3.7 = 11.7 for the context.
    (word,) = explain_words(build_word(24.4, 29.8, 33.5, band="VERY_LOW", n_pieces=4)).itertuples()
    assert word.cause == "mixed"
    assert word.explanation.startswith("Hard for several reasons: it is less expected here")
    assert "it is rare" in word.explanation


def test_explanation_states_the_decomposition():
    (actual,) = explain_words(build_word(20.0, 24.5, 21.0, n_pieces=2)).itertuples()
    assert actual.explanation.endswith(
        "21.0 bits are 20.0 for its frequency, plus 4.5 for its 2 tokens, less 3.5 that the context saves."
    )


def test_order_bits_is_the_difference_in_surprisal_even_if_the_prior_changes():
    marked = build_word(14.0, 20.0, 19.0, order="noncanonical", pieces_differ=True)
    actual = explain_words(marked, build_word(14.0, 15.0, 10.0, order="canonical")).iloc[0]
    assert (actual.order_bits, actual.cause) == (9.0, "order")
    assert actual.explanation.endswith("In the canonical order it has 10.0 bits.")


def test_causal_model_never_has_order_as_cause():
    marked = build_word(14.0, 14.0, 14.0, order="noncanonical", kind="causal")
    actual = explain_words(marked, build_word(14.0, 14.0, 3.0, order="canonical", kind="causal"))
    assert actual["cause"][0] == "context"


def test_order_bits_is_empty_without_a_canonical_counterpart():
    orders = ["canonical", "scrambled", "unspecified"]
    rows = [build_word(14.0, 15.0, 16.0, order=order) for order in orders]
    rows.append(build_word(14.0, 15.0, 16.0, order="noncanonical", target_id="sera#2"))
    assert explain_words(*rows)["order_bits"].isna().all()


@pytest.fixture(scope="module")
def random_words():
    """10,000 pairs with every combination of band, hit, token count and kind of frequency list."""
    rng, count = np.random.default_rng(31), 10_000
    frequency, is_absent = rng.uniform(5, 28, count), rng.random(count) < 0.05
    common = {
        "target_id": np.arange(count).astype(str),
        "band": np.where(is_absent, "VERY_LOW", rng.choice(["HIGH", "LOW", "VERY_LOW"], count)),
        "lemma_band": rng.choice(["HIGH", "LOW"], count),
        "frequency_absent": is_absent,
        "frequency_surprisal_bits": np.where(rng.random(count) < 0.2, np.nan, frequency),
    }
    orders = []
    for order in ("noncanonical", "canonical"):
        prior = np.abs(frequency + rng.normal(1, 4, count))
        bits = {"prior_bits": prior, "surprisal_bits": np.abs(prior - rng.normal(4, 5, count))}
        prediction = {"hit": rng.random(count) < 0.2, "n_pieces": rng.integers(1, 4, count)}
        orders.append(pd.DataFrame(DEFAULTS | common | bits | prediction | {"order": order}))
    return decompose_surprisal(pd.concat(orders, ignore_index=True))


@pytest.mark.parametrize(
    ("pattern", "condition"),
    [
        ("[Hh]ard", "not hit and surprisal_bits > 7 and cause != 'none'"),
        ("Among the model's candidates", "hit"),
        ("not among its candidates|no one-token candidate", "not hit"),
        ("is (?:uncommon|rare|too rare)", "band != 'HIGH'"),
        ("too rare for the frequency list", "frequency_absent"),
        ("splits it into", "n_pieces > 1 and not vocabulary_bits <= 1.5"),
        ("less than its frequency suggests", "n_pieces == 1 and vocabulary_bits > 1.5"),
        ("less expected here", "gain_bits < -1.5"),
        ("no clear help", "gain_bits <= 1.5"),
        ("helps only in part", "1.5 < gain_bits < 8"),
        ("the word order is marked", "order_bits > 1.5"),
        ("mostly because (?:it|this form) is (?:uncommon|rare|too rare)", "cause == 'rarity'"),
        ("mostly because the model", "cause == 'vocabulary'"),
        ("mostly because (?:the context|it is less expected)", "cause == 'context'"),
        ("mostly because the word order", "cause == 'order'"),
        ("several reasons|no one cause", "cause == 'mixed'"),
        ("that the context costs", "gain_bits < 0"),
    ],
)
def test_explanation_phrase_implies_its_condition(random_words, pattern, condition):
    matching_rows = random_words[random_words["explanation"].str.contains(pattern)]
    assert len(matching_rows) > 20
    assert matching_rows.eval(condition, engine="python").all()


def test_decomposition_in_every_explanation_sums_to_surprisal(random_words):
    for explanation in random_words["explanation"]:
        total, first = map(float, re.search(r"Its (\S+) bits are (\S+) ", explanation).groups())
        terms = re.findall(r"(plus|less) (\d+\.\d)", explanation)
        remainder = sum(float(bits) if sign == "plus" else -float(bits) for sign, bits in terms)
        assert first + remainder == pytest.approx(total, abs=0.21), explanation


def select_links(gain, supports):
    word = {"sentence_id": "s", "order": "unspecified", "target_id": "madido#1"}
    links = pd.DataFrame(word | {"net_support_bits": supports})
    return select_supporting_words(links, pd.DataFrame([word | {"gain_bits": gain}]))


@pytest.mark.parametrize("gain", [-3.0, 0.1, 1.5])
def test_no_supporting_word_is_selected_without_a_clear_gain(gain):
    assert select_links(gain, [8.8, 6.9, 1.0]).empty


def test_no_supporting_word_is_selected_if_one_support_exceeds_the_gain():
    assert select_links(5.0, [2.0, 7.4]).empty


def test_support_may_exceed_the_gain_by_the_priors_error():
    assert list(select_links(6.0, [6.5, 5.0])["net_support_bits"]) == [6.5, 5.0]


def test_three_largest_supports_are_selected():
    assert list(select_links(5.0, [2.0, 4.4, 0.2, 0.6, 1.0])["net_support_bits"]) == [4.4, 2.0, 1.0]
