"""``clozeit predict``: one sentence's targets and candidates."""

import shlex
from argparse import Namespace

import pandas as pd

from clozeit.api.explain import parse_texts
from clozeit.api.gap import GAP_PATTERN
from clozeit.api.model_selection import is_in_study_directory, select_model
from clozeit.core.console import print_warnings
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.pipeline.in_memory import run_pipeline


def run_command(args: Namespace) -> None:
    """Print the top candidates for each target in ``args.sentence``."""
    if GAP_PATTERN.search(args.sentence):
        raise ClozeitError(
            Diagnostic(
                "predict takes a sentence without a gap, and masks each word itself",
                hint=f"run `clozeit suggest {shlex.quote(args.sentence)}` for words that fit a gap",
            )
        )
    selection = select_model(is_in_study_directory(), models=args.model, top_k=args.top_k)
    corpus = parse_texts([args.sentence])
    engine = selection.create_engine()
    result = run_pipeline(corpus, engine, top_k=selection.settings.top_k, decompose=False, candidates=True)
    assert result.candidates is not None

    checkpoint = engine.checkpoint
    print(f"{result.words['text'].iloc[0]}\nModel: {checkpoint.name}")
    if checkpoint.fallback:
        print(
            f"This is a FALLBACK: the hub refused {checkpoint.asked}. "
            f"Delete {selection.choice_path} to try again."
        )
    candidates_by_target = dict(list(result.candidates.groupby("target_id")))
    for word in result.words.itertuples():
        rank = f"{word.n_pieces} tokens" if pd.isna(word.target_rank) else f"rank {word.target_rank}"
        outcome = "hit" if word.hit else "miss"
        print(f"\n{word.word} ({word.upos}): {outcome}, {rank}, {word.surprisal_bits:.2f} bits")
        labels = (
            f"{row.candidate if row.is_word else f'[{row.candidate}]'} {row.probability:.3f}"
            for row in candidates_by_target[word.target_id].itertuples()
        )
        print("  " + "  ".join(labels))
    print("\nEach candidate has its probability. [Brackets] mark a subword token that is not a word.")
    print_warnings(*result.warnings)
