"""The context window of a causal model: its forward passes, its truncation and its left context."""

import pandas as pd
import pytest

from clozeit.italian.orthography.words import split_word_forms
from clozeit.models.backends.transformers_backend import TransformersBackend, build_probe_ids
from clozeit.models.checkpoint import find_checkpoint
from clozeit.pipeline.prediction.cached_engine import CachedEngine
from clozeit.pipeline.prediction.model import load_model
from clozeit.pipeline.prediction.predictions import predict_study
from support.causal_models import iter_expected_words, load_reference_model, load_reference_tokenizer


@pytest.fixture
def pass_lengths(causal_models, empty_cache, monkeypatch):
    """The lengths of the model's inputs, without prefix trees and the probe that finds the output head."""
    find_checkpoint(causal_models["gpt2"].directory)  # validation runs forward passes too
    lengths, original = [], TransformersBackend._pad_sequences

    def record_lengths(self, sequences):
        lengths.extend(len(ids) for ids in sequences if ids != build_probe_ids(self._model))
        return original(self, sequences)

    monkeypatch.setattr("clozeit.models.backends.transformers_backend.MAX_TREE_DEPTH", 0)
    monkeypatch.setattr(TransformersBackend, "_pad_sequences", record_lengths)
    return lengths


def test_passage_needs_one_forward_pass(causal_models, study, pass_lengths):
    texts = ["Lenta scende la neve.", "Tace l'anima, e la sera tace.", "Forte soffia il vento."]
    rows = [{"text": text, "before": " ".join(texts[:n]), "after": "Piove."} for n, text in enumerate(texts)]
    actual = study(causal_models["gpt2"], *rows, sentence_pll=True)
    assert pass_lengths == [
        len(load_reference_tokenizer(causal_models["gpt2"])(" ".join(texts))["input_ids"])
    ]
    concatenated = study(causal_models["gpt2"], " ".join(texts))
    assert concatenated.queries_computed == 0
    assert concatenated.words.surprisal_bits.equals(actual.words.surprisal_bits)


def test_span_surprisal_uses_only_left_context(causal_models, pass_lengths):
    text = "La sera l'anima tace, qui."
    other = "La sera così però, qui."
    key = {"sentence_id": "a", "order": "x"}
    texts = pd.DataFrame([key | {"text": text, "before": "Piove.", "after": "Scende la neve."}])
    forms = pd.DataFrame([key | form._asdict() for form in split_word_forms(text)])
    spans = pd.DataFrame([key | {"text": t, "start": 8, "end": t.index(",")} for t in (text, other)])
    actual = predict_study(CachedEngine(causal_models["gpt2"]), texts, forms, forms, spans)
    assert len(pass_lengths) == 2
    for full_text, word_count, span in zip((text, other), (3, 2), actual.spans.itertuples(), strict=True):
        tokenizer = load_reference_tokenizer(causal_models["gpt2"])
        compute_log2_p = load_reference_model(causal_models["gpt2"].directory)
        first, last = (
            len(tokenizer(f"Piove. {full_text[:offset]}")["input_ids"]) for offset in (7, span.end)
        )
        ids = [0, *tokenizer(f"Piove. {full_text}")["input_ids"]]
        assert span.n_pieces == last - first > word_count
        expected = -sum(
            compute_log2_p(ids[: offset + 1])[-1, ids[offset + 1]] for offset in range(first, last)
        )
        assert span.subword_surprisal_bits == pytest.approx(expected, abs=1e-3)
    # The boundaries between its words cancel.
    word_rows = load_model(causal_models["gpt2"].directory).predict(
        [(f"Piove. {other}", *offset) for offset in ((15, 19), (20, 24))]
    )
    assert actual.spans.surprisal_bits[1] == pytest.approx(word_rows.surprisal_bits.sum(), abs=1e-3)


def test_long_context_is_truncated_with_token_count_in_warning(causal_models, study):
    tokenizer = load_reference_tokenizer(causal_models["gpt2"])
    row = {"text": "Tace la sera.", "before": " ".join(["la"] * 400)}
    actual = study(causal_models["gpt2"], row | {"after": "la " * 400})
    ids = tokenizer(row["before"])["input_ids"]
    # An eighth of the 255 tokens is reserved for the sentence.
    retained_context = tokenizer.decode(ids[-224:])
    expected = iter_expected_words(
        tokenizer, load_reference_model(causal_models["gpt2"].directory), 0, row["text"], retained_context
    )
    assert actual.words.subword_surprisal_bits.tolist() == pytest.approx(
        [word[0] for word in expected], abs=1e-3
    )
    assert f"first {len(ids) - 224} tokens were left out" in actual.warnings.message.item()


@pytest.mark.parametrize("context", [110, 215, 400])
@pytest.mark.parametrize("shared_count", [3, 60])
def test_later_words_do_not_change_earlier_values(causal_models, study, context, shared_count):
    before, start = " ".join(["la"] * context), " ".join(["la", "sera", "la"] * (shared_count // 3))
    rows = [{"text": start + end, "before": before} for end in (".", " tace.", " la" * 150 + ".")]
    actual = study(causal_models["gpt2"], *rows)
    columns = ["surprisal_bits", "entropy_bits", "subword_surprisal_bits"]
    first, *others = (
        words[columns][:shared_count].to_numpy() for _, words in actual.words.groupby("sentence_id")
    )
    for other in others:
        assert other == pytest.approx(first, abs=1e-4)
    assert actual.warnings.query("sentence_id == 's3'").message.str.contains("later words see less").any()


def test_word_beyond_window_uses_nearest_tokens(causal_models, study):
    row = {"text": "la " * 40 + "sera.", "before": " ".join(["la"] * 220)}
    tokenizer = load_reference_tokenizer(causal_models["gpt2"])
    assert len(tokenizer(f"{row['before']} {row['text']}")["input_ids"]) in range(262, 280)
    ids = tokenizer(row["before"] + " la" * 40)["input_ids"]
    retained_context = tokenizer.decode(ids[31:])
    (expected,) = iter_expected_words(
        tokenizer, load_reference_model(causal_models["gpt2"].directory), 0, "sera.", retained_context
    )
    assert study(causal_models["gpt2"], row).words.subword_surprisal_bits.iloc[-1] == pytest.approx(
        expected[0], abs=1e-3
    )
