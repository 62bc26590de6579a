"""The ``semantic_model``: a tiny encoder with no output head, compared with the transformers library."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from clozeit.core.errors import ClozeitError
from clozeit.italian.morphology.tagged_words import load_tagged_words
from clozeit.models.checkpoint import find_checkpoint, find_encoder
from clozeit.models.word_vectors import WordEncoder
from clozeit.pipeline.scoring.encoder import load_encoder
from clozeit.pipeline.scoring.similarity import word_similarity
from clozeit.steps.process_pool import open_process_pool
from support.studies import link_shared_resources
from support.tiny_models import make_bert


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """An encoder in the layout that sentence-transformers saves."""
    model_directory = make_bert(tmp_path_factory.mktemp("encoder"))
    weights = load_file(model_directory / "model.safetensors")
    body = {name.removeprefix("bert."): array for name, array in weights.items() if name.startswith("bert.")}
    save_file(body, model_directory / "model.safetensors", metadata={"format": "pt"})
    return model_directory


@pytest.fixture(scope="module", autouse=True)
def isolated_cache(tmp_path_factory):
    cache = tmp_path_factory.mktemp("vectors") / "cache"
    link_shared_resources(cache)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOZEIT_CACHE", str(cache))
        yield


@pytest.fixture(scope="module")
def embed_with_transformers(model_directory):
    import torch
    from transformers import BertModel, PreTrainedTokenizerFast

    model = BertModel.from_pretrained(model_directory, add_pooling_layer=False).eval()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(model_directory / "tokenizer.json"), pad_token="[PAD]"
    )

    def embed_words(words):
        batch = tokenizer(words, padding=True, return_tensors="pt")
        with torch.inference_mode():
            states, mask = model(**batch).last_hidden_state, batch["attention_mask"][..., None]
        return ((states * mask).sum(1) / mask.sum(1)).numpy()

    return embed_words


def test_vectors_match_transformers_in_any_order(model_directory, embed_with_transformers):
    words = ["bellissima", "neve", "Roma", "città"]
    vectors = WordEncoder(find_encoder(str(model_directory)))
    vectors(words[1:2])
    np.testing.assert_allclose(vectors(words), embed_with_transformers(words), atol=1e-4)


def test_words_prefetched_in_another_process_match_transformers(model_directory, embed_with_transformers):
    words = ["nebbia", "collina", "Genova"]
    encoder = load_encoder(find_encoder(str(model_directory)), threads=1)
    with open_process_pool(1) as pool:
        encoder.prefetch_words(words, pool)
        encoder.wait_for_prefetch()
    mean_vector = embed_with_transformers(list(load_tagged_words())[:20_000:20]).mean(axis=0)
    centered = embed_with_transformers(words) - mean_vector
    expected = centered / np.linalg.norm(centered, axis=1, keepdims=True)
    np.testing.assert_allclose(encoder.embed_words(words), expected, atol=1e-4)


def test_encoder_is_unpickled_as_one_object_in_a_process(model_directory):
    pickled = pickle.dumps(WordEncoder(find_encoder(str(model_directory))))
    assert pickle.loads(pickled) is pickle.loads(pickled)


def test_encoder_cosine_of_lemmas_is_a_third_of_the_semantic_score(model_directory, embed_with_transformers):
    mean_vector = embed_with_transformers(list(load_tagged_words())[:20_000:20]).mean(axis=0)
    cosines = []
    for forms, lemmas in {
        "vette cime": "vetta cima",
        "neve pioggia": "",
        "sera notte": "",
        "cane tavolo": "",
    }.items():
        a, b = embed_with_transformers((lemmas or forms).split()) - mean_vector
        cosines.append(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
        without_encoder, with_encoder = (
            word_similarity(*forms.split(), semantic_model=model) for model in (None, model_directory)
        )
        assert with_encoder.semantic == pytest.approx(
            (2 * without_encoder.semantic + max(cosines[-1], 0)) / 3, abs=1e-4
        )
        assert with_encoder.score - without_encoder.score == pytest.approx(
            (with_encoder.semantic - without_encoder.semantic) / 2
        )
    assert min(cosines) < 0 < max(cosines)


@pytest.mark.parametrize(
    ("a", "b", "expected"), [("amaro", "dolce", 0), ("casa", "case", 1), ("casa", "xqzvk", None)]
)
def test_encoder_is_ignored_for_antonym_same_lemma_or_non_word(model_directory, a, b, expected):
    assert word_similarity(a, b, semantic_model={"name": str(model_directory)}).semantic == expected


def test_cached_words_need_neither_torch_nor_the_tokenizer(model_directory):
    expected = word_similarity("vetta", "cima", semantic_model=model_directory).semantic
    code = (
        "import sys, clozeit; print(clozeit.word_similarity('vetta', 'cima', None, sys.argv[1]).semantic);"
        "sys.exit(bool({'torch', 'tokenizers'} & set(sys.modules)))"
    )
    process = subprocess.run([sys.executable, "-c", code, model_directory], check=True, capture_output=True)
    assert float(process.stdout) == pytest.approx(expected)


def test_cached_encoder_is_still_rejected_for_prediction(model_directory):
    find_encoder(str(model_directory))
    with pytest.raises(ClozeitError, match="lacks weights needed to predict"):
        find_checkpoint(str(model_directory))


def test_invalid_semantic_model_is_rejected(tmp_path):
    unsupported_directory = make_bert(tmp_path)
    config = json.loads((unsupported_directory / "config.json").read_text())
    (unsupported_directory / "config.json").write_text(json.dumps(config | {"model_type": "mpnet"}))
    for model, message in (
        (unsupported_directory, "not built on BERT"),
        ("./absent", "under `semantic_model`"),
        (3, "give a name"),
    ):
        with pytest.raises(ClozeitError, match=message):
            word_similarity("vetta", "cima", semantic_model=model)
