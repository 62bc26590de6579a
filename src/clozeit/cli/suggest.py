"""``clozeit suggest``: the most and the least probable words that fit a gap."""

from argparse import Namespace

import pandas as pd

from clozeit.api.gap_words import TOLERANCES
from clozeit.api.model_selection import is_in_study_directory, select_model
from clozeit.api.suggest import compute_suggestions, validate_frame
from clozeit.core.console import print_warnings
from clozeit.corpus.normalization import normalize_text
from clozeit.output.results.csv_files import write_csv
from clozeit.schema.glossary import VALUE_TERMS

_MAX_PRINTED_WORDS = 10  # at each end of the ranking


def run_command(args: Namespace) -> None:
    """Print the most and least probable words for ``args.frame``, and write all to ``args.csv`` if given."""
    print_warnings(*validate_frame(args.frame, args.like))
    engine = select_model(is_in_study_directory(), models=args.model).create_engine()
    words, note = compute_suggestions(args.frame, args.like, engine)
    print(f"Model: {engine.checkpoint.name}")
    if args.like:
        print(
            f"{note}\nAll are inflected alike, and the added ones have a +."
            if note
            else f"Within {TOLERANCES[0]} of your word, and inflected alike."
        )
        _print_words("Your word", words[words["word"] == normalize_text(args.like).lower()])
        _print_extremes(words, _MAX_PRINTED_WORDS)
    else:
        for upos, upos_words in words.groupby("upos", sort=False):
            print(f"\n{VALUE_TERMS['upos'][str(upos)].label.capitalize()}s")
            _print_extremes(upos_words, _MAX_PRINTED_WORDS // 2)
    print(
        "\nSurprisal and gain are in bits. The gain is what this sentence saves, whatever the word's tokens."
    )
    if args.csv:
        write_csv([words], args.csv)
        print(f"All {len(words)} are in {args.csv}.")


def _print_extremes(words: pd.DataFrame, max_count: int) -> None:
    row_count = min(max_count, (len(words) + 1) // 2)
    if len(words) > 1:
        _print_words("Likeliest", words[:row_count])
        _print_words(f"Least likely of {len(words)}", words[row_count:].tail(row_count))
    else:
        print("\nNo other word of the lexicon has its grammar.")


def _print_words(title: str, words: pd.DataFrame) -> None:
    print(f"\n{title:<24}  Zipf  letters  tokens  surprisal   gain")
    for row in words.itertuples():
        counts = f"{row.zipf:4.2f}  {row.length:7}  {row.n_pieces:6}"
        measures = f"{row.surprisal_bits:9.1f}  {row.gain_bits:5.1f}"
        print(f"{'+' if row.widened else ' '} {row.word:<22}  {counts}  {measures}")
