import os

import pandas as pd
import pytest

from clozeit.core.files import get_cache_directory
from clozeit.italian.orthography.words import split_word_forms
from clozeit.models.checkpoint import find_checkpoint
from clozeit.pipeline.prediction.cached_engine import CachedEngine
from clozeit.pipeline.prediction.predictions import predict_study
from support import tiny_models


@pytest.fixture(scope="module", autouse=True)
def module_cache(tmp_path_factory):
    """An empty cache, except for the memoized checksums: a real model's weights take seconds to hash."""
    directory, checksums = tmp_path_factory.mktemp("cache"), get_cache_directory() / "checksums"
    checksums.mkdir(parents=True, exist_ok=True)
    (directory / "checksums").symlink_to(checksums)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOZEIT_CACHE", os.fspath(directory))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLOZEIT_CACHE", os.fspath(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, module_cache):
    root = tmp_path_factory.mktemp("modelli più piccoli")
    directories = [
        tiny_models.make_umberto(root / "umberto"),
        tiny_models.make_umberto(root / "uncased", uncased=True),
        tiny_models.make_xlmr(root / "xlmr"),
        tiny_models.make_bert(root / "bert"),
    ]
    return {directory.name: find_checkpoint(str(directory)) for directory in directories}


@pytest.fixture
def study():
    """A function that predicts every word of some texts: strings, or dicts of the non-default columns."""

    def predict_texts(checkpoint, *texts, device="auto", **settings):
        defaults = {"order": "unspecified", "before": "", "after": ""}
        rows = [
            {"sentence_id": f"s{number}", **defaults, **(text if isinstance(text, dict) else {"text": text})}
            for number, text in enumerate(texts, 1)
        ]
        forms = pd.DataFrame(
            [
                (row["sentence_id"], row["order"], *form)
                for row in rows
                for form in split_word_forms(row["text"])
            ],
            columns=["sentence_id", "order", "word", "start", "end", "target_id"],
        )
        frame = pd.DataFrame(rows, columns=["sentence_id", "text", *defaults])
        return predict_study(CachedEngine(checkpoint, device, threads=1), frame, forms, forms, **settings)

    return predict_texts


@pytest.fixture(scope="module")
def reference():
    """A class that computes log2 probabilities with one transformers forward pass."""
    import torch
    from transformers import AutoModelForMaskedLM

    class Reference:
        def __init__(self, directory):
            self.model = AutoModelForMaskedLM.from_pretrained(directory).eval()

        def __call__(self, ids, position):
            with torch.no_grad():
                logits = self.model(torch.tensor([ids])).logits[0, position].double()
            return (logits.log_softmax(0) / torch.tensor(2.0, dtype=torch.float64).log()).numpy()

    return Reference
