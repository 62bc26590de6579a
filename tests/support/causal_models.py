"""Tiny causal models with several kinds of tokenizer, and their reference values from transformers."""

import math
from functools import cache

import pytest
import tokenizers
import torch
from tokenizers import Regex, decoders, normalizers, pre_tokenizers, processors
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from clozeit.italian.orthography.words import split_word_forms
from clozeit.models.checkpoint import find_checkpoint
from support import tiny_models

SMALL_VOCABULARY = ["</s>", "▁a", "▁l", "a", "l", "'", "."]


def build_llama2_tokenizer():
    """Build a tokenizer that marks word starts in its normalizer and has byte fallback."""
    names = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁aeilnorst", "▁l", "▁la"]
    model = tokenizers.models.BPE(
        {name: i for i, name in enumerate(names)}, [("▁", "l"), ("▁l", "a")], byte_fallback=True
    )
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.add_special_tokens(names[:3])
    return tokenizer


def build_llama3_tokenizer(special=("<|endoftext|>",)):
    """Build a tokenizer that attaches an apostrophe to the following word."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    split = pre_tokenizers.Split(Regex(r"[^\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+"), "isolated")
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, as_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=300,
        special_tokens=list(special),
        initial_alphabet=as_bytes.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([tiny_models.TRAINING_TEXT, "l'anima " * 50], trainer)
    return tokenizer


def build_small_tokenizer():
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.Unigram([(token, -1.0) for token in SMALL_VOCABULARY], 0)
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(SMALL_VOCABULARY[:1])
    return tokenizer


@pytest.fixture(scope="module")
def causal_models(tmp_path_factory):
    root, make = tmp_path_factory.mktemp("causal"), tiny_models.make_causal
    directories = [
        make(root / "gpt2"),
        make(root / "llama", "llama", build_llama2_tokenizer()),
        make(
            root / "capped",
            "gemma2",
            build_llama3_tokenizer(),
            final_logit_softcapping=2.0,
            pad_token_id=None,
        ),
        make(
            root / "no start",
            "llama",
            build_llama3_tokenizer(special=()),
            bos_token_id=None,
            eos_token_id=None,
        ),
        make(root / "small vocabulary", "llama", build_small_tokenizer(), initializer_range=0.1),
    ]
    return {directory.name: find_checkpoint(str(directory)) for directory in directories}


@cache
def load_reference_model(directory):
    model = AutoModelForCausalLM.from_pretrained(directory, dtype=torch.float32).eval()

    @torch.no_grad()
    def compute_log2_p(ids):
        return (model(torch.tensor([ids])).logits[0].double().log_softmax(1) / math.log(2)).numpy()

    return compute_log2_p


def iter_expected_words(tokenizer, compute_log2_p, start, text, before=""):
    """Yield each word's surprisal, its token ids, and the distributions before and after it."""
    full_text = f"{before} {text}" if before else text
    encoding = tokenizer(full_text, add_special_tokens=False, return_offsets_mapping=True)
    ids, shift = [start, *encoding["input_ids"]], len(full_text) - len(text)
    log_p, ends = compute_log2_p(ids), [end - shift for _, end in encoding["offset_mapping"]]
    for form in split_word_forms(text):
        first = sum(
            end <= len(text[: form.start].rstrip()) - (bool(before) and not form.start) for end in ends
        )
        last = sum(end <= form.end for end in ends)
        surprisal = -sum(log_p[position, ids[position + 1]] for position in range(first, last))
        yield surprisal, ids[first + 1 : last + 1], log_p[first], log_p[last]


def load_reference_tokenizer(checkpoint):
    return PreTrainedTokenizerFast(tokenizer_file=f"{checkpoint.directory}/tokenizer.json")
