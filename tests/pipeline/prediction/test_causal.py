"""Causal models against transformers' own tokenizer and forward pass, and the probability of a whole word."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from clozeit.core.errors import ClozeitError
from clozeit.italian.orthography.words import split_word_forms
from clozeit.models import placement
from clozeit.models.backends import linear
from clozeit.models.checkpoint import find_checkpoint
from clozeit.models.engine import Engine
from clozeit.models.tokenizer_loading import load_tokenizer
from clozeit.pipeline.prediction.cached_engine import CachedEngine
from clozeit.pipeline.prediction.decode import decode_words
from clozeit.pipeline.prediction.masking import encode_sentence, locate_span
from clozeit.pipeline.prediction.model import load_model
from clozeit.pipeline.prediction.prior import compute_prior_bits
from support import tiny_models
from support.causal_models import (
    SMALL_VOCABULARY,
    iter_expected_words,
    load_reference_model,
    load_reference_tokenizer,
)

TEXTS = ["È là l'anima, e però tace.", "Piove", "Così disse: «Perché la città?»", "Nel 2018 scende un sonno."]
WORDS = [(text, form.start, form.end) for text in TEXTS for form in split_word_forms(text)]


def get_correction(words):
    return words.surprisal_bits - words.subword_surprisal_bits


@pytest.mark.parametrize(
    ("name", "start"),
    [("gpt2", "<|endoftext|>"), ("llama", "<s>"), ("capped", "<|endoftext|>"), ("no start", "Ċ")],
)
@pytest.mark.parametrize("onednn", [True, False])
def test_measures_match_transformers_forward_pass(causal_models, monkeypatch, name, start, onednn):
    monkeypatch.setattr(linear, "should_use_onednn", lambda: onednn and linear.has_onednn())
    limits = placement.CPU_LIMITS._replace(head_rows=20, block_size=70, logit_count=8000)
    monkeypatch.setattr(placement, "CPU_LIMITS", limits)
    tokenizer = load_reference_tokenizer(causal_models[name])
    compute_log2_p = load_reference_model(causal_models[name].directory)
    model = load_model(causal_models[name].directory)
    start = tokenizer.convert_tokens_to_ids(start)
    actual = model.predict(WORDS, top_k=5)
    expected = [
        word for text in TEXTS for word in iter_expected_words(tokenizer, compute_log2_p, start, text)
    ]
    assert model.kind == "causal"
    assert set(actual.kind) == {"causal"}
    for row, (surprisal, ids, log_p, _) in zip(actual.itertuples(), expected, strict=True):
        assert row.pieces.split() == tokenizer.convert_ids_to_tokens(ids)
        assert row.subword_surprisal_bits == pytest.approx(surprisal, abs=1e-3)
        assert row.entropy_bits == pytest.approx(-(2**log_p * log_p).sum(), abs=1e-3)
        assert row.candidate_pieces == tokenizer.convert_ids_to_tokens(np.argsort(-log_p)[:5].tolist())
        assert (
            row.target_rank is pd.NA if len(ids) > 1 else row.target_rank == 1 + (log_p > log_p[ids[0]]).sum()
        )

    ids = [start, *tokenizer(TEXTS[0], add_special_tokens=False)["input_ids"]]
    likelihood = compute_log2_p(ids)[np.arange(len(ids) - 1), ids[1:]].sum()
    assert model.pll(TEXTS[0]).iloc[0].tolist() == pytest.approx([likelihood] * 2, abs=1e-3)


@pytest.mark.real_model
@pytest.mark.slow
def test_real_model_surprisals_match_transformers(study):
    checkpoint, before = find_checkpoint("HuggingFaceTB/SmolLM2-135M-Instruct"), "Era una notte d'estate"
    tokenizer = AutoTokenizer.from_pretrained(checkpoint.directory)
    compute_log2_p = load_reference_model.__wrapped__(checkpoint.directory)
    rows = [{"text": TEXTS[0], "before": ""}, {"text": TEXTS[2], "before": before}]
    actual = study(checkpoint, *rows)
    expected = [
        word[0]
        for row in rows
        for word in iter_expected_words(tokenizer, compute_log2_p, tokenizer.bos_token_id, **row)
    ]
    assert actual.words.subword_surprisal_bits.tolist() == pytest.approx(expected, abs=1e-3)
    assert actual.warnings.empty


def test_word_probabilities_are_normalized(causal_models):
    """Every word of up to 9 tokens after "la". What is missing is the mass of the longer ones."""
    compute_log2_p = load_reference_model(causal_models["small vocabulary"].directory)
    context = [0, SMALL_VOCABULARY.index("▁l"), SMALL_VOCABULARY.index("a")]
    words = ["".join(letters) for length in range(1, 10) for letters in product("al", repeat=length)]
    actual = load_model(causal_models["small vocabulary"].directory).predict(
        [(f"la {word}", 3, 3 + len(word)) for word in words], 1
    )
    word_probabilities = 2**-actual.surprisal_bits
    next_token_probabilities = dict(zip(SMALL_VOCABULARY, 2 ** compute_log2_p(context)[-1], strict=True))
    others = (
        next_token_probabilities["</s>"] + next_token_probabilities["'"] + next_token_probabilities["."]
    ) / (1 - next_token_probabilities["a"] - next_token_probabilities["l"])
    assert 1 - 1e-3 < word_probabilities.sum() + others <= 1 + 1e-6
    assert abs((2**-actual.subword_surprisal_bits).sum() + others - 1) > 0.01  # the subword surprisals do not


@pytest.mark.parametrize(
    ("text", "before", "follows"),
    [("la a l'a.", "", [0, 1, 1, 0]), ("a. la", "la", [1, 0]), ("la", "la.", [0])],
)
def test_start_correction_applies_only_after_a_word(causal_models, study, text, before, follows):
    boundaries = [SMALL_VOCABULARY.index(token) for token in ("</s>", "▁a", "▁l", "'", ".")]
    words = iter_expected_words(
        load_reference_tokenizer(causal_models["small vocabulary"]),
        load_reference_model(causal_models["small vocabulary"].directory),
        0,
        text,
        before,
    )
    expected = [
        follows_word * np.log2((2 ** first[boundaries]).sum()) - np.log2((2 ** last[boundaries]).sum())
        for (*_, first, last), follows_word in zip(words, follows, strict=True)
    ]
    actual = study(causal_models["small vocabulary"], {"text": text, "before": before}, top_k=2).words
    assert get_correction(actual).tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_first_byte_of_a_character_determines_word_boundary(causal_models, name):
    tokenizer = load_tokenizer(causal_models[name])
    for text, is_boundary in (("xù", False), ("x»", True), ("x—", True), ("x\n", True), ("x2", False)):
        ids, offsets = tokenizer.encode(text)
        first, *rest = [
            token_id for token_id, offset in zip(ids, offsets, strict=True) if offset[1] == 2
        ] or ids[-1:]
        assert tokenizer.is_boundary(first) == is_boundary
        assert not any(map(tokenizer.is_boundary, rest))


@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_token_text_is_printable_without_word_start_marker(causal_models, name):
    tokenizer = load_tokenizer(causal_models[name])
    assert all(tokenizer.get_token(token).text.isprintable() for token in range(tokenizer.vocab_size))
    assert [tokenizer.get_token(token).text for token in tokenizer.encode_words(["la"])[0]] == ["la"]


def test_prior_includes_boundary_correction(causal_models):
    checkpoint = causal_models["small vocabulary"]
    tokenizer, compute_log2_p = load_tokenizer(checkpoint), load_reference_model(checkpoint.directory)
    boundaries = [SMALL_VOCABULARY.index(token) for token in ("</s>", "▁a", "▁l", "'", ".")]
    span = locate_span(encode_sentence(tokenizer, "la a"), 3, 4)
    reference = encode_sentence(tokenizer, "la", "Sì.")  # its only query is for its only word
    mean = 2 ** compute_log2_p(list(reference.ids[: reference.first]))[-1]
    frames = [encode_sentence(tokenizer, f"{word} a", "Sì.").ids for word in ("che", "di", "così")]
    ends = [(2 ** compute_log2_p(list(ids))[-1])[boundaries].sum() for ids in frames]
    expected = -np.log2(mean[SMALL_VOCABULARY.index("▁a")] / mean[boundaries].sum() * np.mean(ends))
    assert compute_prior_bits(CachedEngine(checkpoint), [span], sentences=["la"]) == pytest.approx(
        expected, abs=1e-3
    )


def test_masked_boundary_correction_needs_no_extra_queries(tiny, reference, study):
    tokenizer, reference_model = load_tokenizer(tiny["bert"]), reference(tiny["bert"].directory)
    ids = [2, *tokenizer.encode("la sera bellissimo, la")[0], 3]
    actual = study(tiny["bert"], "la sera bellissimo, la", top_k=3)
    token_count = actual.words.n_pieces[2]
    boundaries = [
        not tokenizer.get_token(token).name.startswith("##") for token in range(tokenizer.vocab_size)
    ]
    copies = {2: [*ids[:2], 4, *ids[3:]], 3: ids[:3] + [4] * token_count + ids[3 + token_count :]}
    expected = [
        np.log2((2 ** reference_model(copy, position))[boundaries].sum()) for position, copy in copies.items()
    ]
    assert get_correction(actual.words).tolist() == pytest.approx([0, *expected, 0], abs=1e-3)
    assert token_count > 1
    assert actual.queries_computed == 4 + token_count
    assert set(actual.words.kind) == {"masked"}


def test_token_with_leading_apostrophe_can_be_a_hit(causal_models, study, monkeypatch):
    monkeypatch.setattr("clozeit.pipeline.prediction.decode.MAX_WORD_TOKENS", 1)
    actual = study(causal_models["capped"], "Tace l'anima", top_k=300)
    candidates = actual.candidates[actual.candidates.target_id == "anima#1"].set_index("piece")
    assert actual.words.pieces[2] == "'anima"
    assert actual.words.hit[2]
    assert candidates.candidate["'anima"] == "anima"
    assert all(token.startswith("'") for token in candidates.index[candidates.is_word])
    tokenizer = load_tokenizer(causal_models["capped"])
    span = locate_span(encode_sentence(tokenizer, "Tace l'anima"), 7, 12)
    decoded = decode_words(tokenizer, [span], Engine(causal_models["capped"]).run_inference, 150).candidates
    assert set(decoded.candidate) == set(candidates.candidate[candidates.is_word])
    assert 'so "\'anima" was scored' in actual.warnings.message.item()


@pytest.mark.parametrize("prefixes", [["la "], ["l'", "l' "]])
def test_beam_search_returns_likeliest_whole_words(causal_models, monkeypatch, prefixes):
    monkeypatch.setattr("clozeit.pipeline.prediction.decode.MIN_BEAM_WIDTH", 16)
    words = ["".join(letters) for length in range(1, 5) for letters in product("al", repeat=length)]
    word_offsets = [(left + word, len(left), len(left + word)) for left in prefixes for word in words]
    scored = load_model(causal_models["small vocabulary"].directory).predict(word_offsets, 1)
    bits = scored.surprisal_bits.groupby(scored.word).min().to_dict()
    expected = sorted(bits, key=bits.get)[:6]
    tokenizer = load_tokenizer(causal_models["small vocabulary"])
    span = locate_span(encode_sentence(tokenizer, word_offsets[0][0]), *word_offsets[0][1:])
    actual = decode_words(
        tokenizer, [span], Engine(causal_models["small vocabulary"]).run_inference, 6
    ).candidates
    assert actual.candidate.tolist() == expected
    assert (-np.log2(actual.probability)).tolist() == pytest.approx(
        [bits[word] for word in expected], abs=1e-3
    )


def test_missing_bos_token_emits_warning(causal_models, study):
    assert (
        "starts with a line break"
        in study(causal_models["no start"], "Piove.", "Tace.").warnings.message.item()
    )


def test_logit_count_of_capped_model_is_bounded(causal_models, monkeypatch):
    monkeypatch.setattr(placement, "CPU_LIMITS", placement.CPU_LIMITS._replace(logit_count=1000))
    model, sizes = load_model(causal_models["capped"].directory), []
    head = model._engine._backend._model.lm_head
    head.register_forward_hook(lambda _, inputs, logits: sizes.append(logits.numel()))
    model.predict(WORDS)
    assert 0 < max(sizes) <= 1000


def test_contextual_vectors_match_transformers(causal_models):
    ids = [0, *load_reference_tokenizer(causal_models["gpt2"])("Tace la sera.")["input_ids"]]
    outputs = AutoModelForCausalLM.from_pretrained(causal_models["gpt2"].directory)(
        torch.tensor([ids]), output_hidden_states=True
    )
    actual = load_model(causal_models["gpt2"].directory).vectors(
        [("Tace la sera.", 8, 12), ("la", 0, 2)], layer=1
    )
    assert actual[0] == pytest.approx(outputs.hidden_states[1][0, -2].detach().numpy(), abs=1e-4)


def test_bidirectional_attention_is_rejected(tmp_path):
    directory = tiny_models.make_causal(tmp_path, "gemma3_text")
    config = json.loads((directory / "config.json").read_text()) | {"use_bidirectional_attention": True}
    (directory / "config.json").write_text(json.dumps(config))
    with pytest.raises(ClozeitError, match="from the earlier ones alone"):
        find_checkpoint(str(directory))
