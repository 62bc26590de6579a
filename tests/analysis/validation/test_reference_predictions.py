import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clozeit.analysis.validation import reference_predictions
from clozeit.models.checkpoint import find_checkpoint
from clozeit.models.engine import Engine
from clozeit.models.tokenizer_loading import load_tokenizer
from support.model_fixtures import module_cache, reference, tiny  # noqa: F401

# ruff: noqa: F811

MBERT = "google-bert/bert-base-multilingual-cased"


def compare_checkpoint(checkpoint, expected):
    return reference_predictions.compare_predictions(
        expected, load_tokenizer(checkpoint), Engine(checkpoint, "cpu").run_inference
    )


@pytest.mark.real_model
@pytest.mark.slow
def test_multilingual_bert_reproduces_published_predictions(test_data):
    path = test_data / "data/human/implicit-objects/EXPLICIT_results.xlsx"
    expected = reference_predictions.read_reference_predictions(path, "BERT-multi")
    assert len(expected) == 600 - 38  # 38 predictions are "unknown"
    assert reference_predictions.has_sufficient_agreement(
        compare_checkpoint(find_checkpoint(MBERT), expected[::20])
    )


@pytest.mark.real_model
@pytest.mark.slow
def test_local_copy_is_identified_as_reference_model():
    local_copy = replace(find_checkpoint(MBERT), name="./local", revision=None)
    assert reference_predictions.find_reference_model(local_copy).name == MBERT


@pytest.fixture(scope="module")
def comparison(tiny, reference):
    """Of a SentencePiece model, on three comparable sentences and two whose mask touches other text."""
    from sentencepiece import SentencePieceProcessor

    model = SentencePieceProcessor(f"{tiny['umberto'].directory}/sentencepiece.bpe.model")
    left_ids, right_ids = (
        [token_id + 4 for token_id in model.encode(text)] for text in ("La neve", "sui tetti.")
    )
    input_ids = [5, *left_ids, len(model) + 4, *right_ids, 6]
    probabilities = 2 ** reference(tiny["umberto"].directory)(input_ids, 1 + len(left_ids))
    second_id, rare_id = map(int, np.argsort(-probabilities)[[1, 50]])
    word, rare_word = (model.id_to_piece(token_id - 4).lstrip("▁") for token_id in (second_id, rare_id))
    sentence = "La neve [MASK] sui tetti."
    rows = [
        (sentence, word, round(probabilities[second_id], 2)),
        (sentence, word, probabilities[second_id] + 0.006),
        (sentence, rare_word, probabilities[rare_id]),
        ("Tace l'[MASK] mia.", word, 0.5),
        ("Tace il [MASK].", word, 0.5),
    ]
    expected = pd.DataFrame(rows, columns=["sentence", "stored_word", "stored_probability"])
    return compare_checkpoint(tiny["umberto"], expected)


def test_sentencepiece_is_compared_only_with_mask_between_spaces(comparison):
    assert comparison.sentence.tolist() == ["La neve [MASK] sui tetti."] * 3


def test_agreement_requires_top_ten_probability_to_two_decimals(comparison):
    assert comparison.agrees.tolist() == [True, False, False]
    assert comparison["rank"][0] == 2


def test_verification_requires_minimum_agreement(comparison):
    assert reference_predictions.has_sufficient_agreement(comparison[:1])
    assert not reference_predictions.has_sufficient_agreement(comparison)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("Musixmatch/umberto-commoncrawl-cased-v1", "UmBERTo"),
        ("bert-base-multilingual-cased", "BERT-multi"),
        (f"{MBERT}@3f076fd", "BERT-multi"),
        ("someone/bert-base-multilingual-cased", None),
        ("Musixmatch/umberto-wikipedia-uncased-v1", None),
    ],
)
def test_hub_model_is_identified_by_name(tiny, name, column):
    actual = reference_predictions.find_reference_model(replace(tiny["bert"], name=name, revision="a" * 40))
    assert (actual and actual.column) == column


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("dbmdz--bert-base-italian-xxl-cased", "BERT-italian-xxl"),
        ("distilbert-base-multilingual-cased", None),
    ],
)
def test_directory_with_unknown_fingerprint_is_identified_by_name(tiny, tmp_path, name, column):
    directory = shutil.copytree(tiny["bert"].directory, tmp_path / name)
    actual = reference_predictions.find_reference_model(find_checkpoint(str(directory)))
    assert (actual and actual.column) == column
