"""Verification that a model reproduces the predictions that Daffara and Jezek (2023) published.

For 600 sentences with one noun masked, they stored each model's most probable noun among the top ten
candidates of the transformers fill-mask pipeline, and its probability to two decimals.
"""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from clozeit.models.prepared import prepare_model
from clozeit.models.queries import MASKED, Checkpoint, InferenceFunction, Query
from clozeit.models.tokenizer import Tokenizer
from clozeit.models.tokenizer_loading import load_tokenizer

MIN_AGREEMENT = 0.98  # as a proportion of the comparable sentences
_TOP_K = 10
_PROBABILITY_TOLERANCE = 0.005 + 0.0001  # their rounding, plus the numerical differences between processors
_MASK_PLACEHOLDER = "[MASK]"
_CITATION = "Daffara and Jezek (2023)"


class ReferenceModel(NamedTuple):
    """A model whose predictions are published.

    Attributes:
        name: Its name on the Hugging Face Hub.
        column: The column of its predictions in the published sheet.
        fingerprint: Its ``model_type``, its vocabulary size and the token ids of "considerato", which
            identify a copy in any directory.
    """

    name: str
    column: str
    fingerprint: tuple[str, int, list[int]] | None


REFERENCE_MODELS = (
    ReferenceModel("Musixmatch/umberto-commoncrawl-cased-v1", "UmBERTo", ("camembert", 32_005, [5032])),
    ReferenceModel("google-bert/bert-base-multilingual-cased", "BERT-multi", ("bert", 119_547, [37_204])),
    ReferenceModel("dbmdz/bert-base-italian-xxl-cased", "BERT-italian-xxl", None),
)
NOTHING_VERIFIED_MESSAGE = (
    "Nothing was verified. The models with stored predictions are "
    f"{', '.join(model.name for model in REFERENCE_MODELS)}."
)


def find_reference_model(checkpoint: Checkpoint) -> ReferenceModel | None:
    """Return the reference model that ``checkpoint`` is a copy of, or None.

    A Hub model is identified by its name. A local directory is identified by its fingerprint, or else by
    its name.
    """
    if checkpoint.kind != MASKED:
        return None
    if checkpoint.revision:
        name = checkpoint.name.lower().partition("@")[0]
        by_hub_name = (
            model for model in REFERENCE_MODELS if name in (model.name.lower(), Path(model.name).name)
        )
        return next(by_hub_name, None)
    tokenizer, config = load_tokenizer(checkpoint), prepare_model(checkpoint).config
    fingerprint = (config.get("model_type"), tokenizer.vocab_size, tokenizer.encode_words(["considerato"])[0])
    local_names = f"{Path(checkpoint.directory).name} {config.get('_name_or_path')}".lower()
    by_fingerprint = (model for model in REFERENCE_MODELS if model.fingerprint == fingerprint)
    by_local_name = (
        model for model in REFERENCE_MODELS if re.search(f"(?<![a-z]){Path(model.name).name}", local_names)
    )
    return next(by_fingerprint, None) or next(by_local_name, None)


def read_reference_predictions(path: Path, column: str) -> pd.DataFrame:
    """Return the sentences of the sheet ``path`` that have a word in ``column``, with its probability."""
    sheet = pd.read_excel(path, engine="openpyxl", dtype=object, keep_default_na=False)
    probabilities = sheet.iloc[:, sheet.columns.get_loc(column) + 1]
    columns = {
        "id": sheet["id"],
        "sentence": sheet["sentence_masked"],
        "stored_word": sheet[column],
        "stored_probability": pd.to_numeric(probabilities, errors="coerce"),
    }
    return pd.DataFrame(columns).dropna().infer_objects()


def compare_predictions(
    expected: pd.DataFrame, tokenizer: Tokenizer, run_inference: InferenceFunction
) -> pd.DataFrame:
    """Compare a model's predictions with the published ones.

    Args:
        expected: The table of ``read_reference_predictions``.
        tokenizer: The model's tokenizer.
        run_inference: Returns the model's predictions for a list of queries.

    Returns:
        The comparable rows of ``expected``, with the columns ``rank`` and ``probability`` of the stored word
        (missing if it is not in the top ten), ``first_candidate`` and ``agrees``.
    """
    # The fill-mask pipeline masks the string, which SentencePiece then splits differently next to the mask.
    if tokenizer.marks_word_starts:
        expected = expected[expected.sentence.str.contains(f" {_MASK_PLACEHOLDER} ", regex=False)]
    predictions = run_inference([_build_query(tokenizer, sentence) for sentence in expected.sentence], _TOP_K)
    rows = []
    for word, prediction in zip(expected.stored_word, predictions, strict=True):
        # The pipeline keeps WordPiece's ## and drops SentencePiece's marker, so two candidates may be equal.
        tokens = [tokenizer.get_token(token_id) for token_id in prediction["top_ids"].tolist()]
        candidates = [token.text if tokenizer.marks_word_starts else token.name for token in tokens]
        rank, probability = None, None
        if word in candidates:
            index = candidates.index(word)
            rank, probability = index + 1, 2.0 ** float(prediction["top_log_p"][index])
        rows.append((rank, probability, candidates[0]))
    actual = pd.DataFrame(rows, columns=["rank", "probability", "first_candidate"])
    comparison = expected.reset_index(drop=True).join(actual.astype({"rank": "Int64", "probability": float}))
    difference = (comparison.probability - comparison.stored_probability).abs()
    return comparison.assign(agrees=difference <= _PROBABILITY_TOLERANCE)


def _build_query(tokenizer: Tokenizer, sentence: str) -> Query:
    left_context, _, right_context = sentence.partition(_MASK_PLACEHOLDER)
    assert tokenizer.mask_token_id is not None
    left_ids = (*tokenizer.prefix_token_ids, *tokenizer.encode(left_context.rstrip())[0])
    right_ids = (*tokenizer.encode(right_context)[0], *tokenizer.suffix_token_ids)
    return Query((*left_ids, tokenizer.mask_token_id, *right_ids), len(left_ids))


def has_sufficient_agreement(comparison: pd.DataFrame) -> bool:
    """Return True if the proportion of agreeing rows in ``comparison`` is at least ``MIN_AGREEMENT``."""
    return bool(comparison.agrees.mean() >= MIN_AGREEMENT)


def format_verdict(
    checkpoint: Checkpoint, reference: ReferenceModel | None, comparison: pd.DataFrame | None
) -> str:
    """Return the paragraph of verdict.txt on ``checkpoint``, from its ``comparison`` with ``reference``."""
    name = checkpoint.name
    if reference is None or comparison is None:
        fallback_note = f", which runs in place of {checkpoint.asked}," if checkpoint.fallback else ""
        return f"{name}{fallback_note} was not verified: no predictions are stored for it."
    agrees = comparison.agrees
    statistics = (
        f"On {agrees.sum()} of {len(comparison)} comparable sentences ({agrees.mean():.1%}), "
        f"it gives the word and the probability that {_CITATION} stored for {reference.name}"
    )
    if has_sufficient_agreement(comparison):
        return f"{name} runs rightly here. {statistics}."
    hint = (
        "Check its `revision`, and try `device: cpu`; if it still disagrees, please report it"
        if checkpoint.revision
        else "If this directory holds a fine-tuned model, that is to be expected. Otherwise copy "
        "the model again, or try `device: cpu`"
    )
    return (
        f"{name} DISAGREES with the stored predictions. {statistics}, and {MIN_AGREEMENT:.0%} are required. "
        f"Do not publish its numbers as that model's. {hint}. predictions.csv lists each sentence."
    )
