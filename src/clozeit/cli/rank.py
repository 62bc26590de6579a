"""``clozeit rank``: possible values in order of their similarity to a phrase."""

import sys
from argparse import Namespace
from pathlib import Path

from clozeit.analysis.set_similarity.ranking import rank_values
from clozeit.analysis.set_similarity.transport import disable_pot_torch_backend
from clozeit.core.decoding import read_text
from clozeit.core.diagnostics import Diagnostic
from clozeit.core.errors import ClozeitError
from clozeit.schema.set_methods import DISTANCE_METHODS


def run_command(args: Namespace) -> None:
    """Print the values of ``args``, ordered by their similarity to ``args.phrase``."""
    values = [*(args.values or ()), *(_read_values(args.values_file) if args.values_file else ())]
    if not values:
        raise ClozeitError(
            Diagnostic(
                "There are no values to rank", hint="write them after the phrase, or use --values-file"
            )
        )
    disable_pot_torch_backend()
    table = rank_values(args.phrase, values, args.method, args.vectors, language=args.language)
    if table.attrs["unknown_words"]:
        print(f"Left out of the phrase, having no vector: {table.attrs['unknown_words']}", file=sys.stderr)
    print(f"rank  {'distance' if args.method in DISTANCE_METHODS else 'similarity':>10}  value")
    for row in table.to_dict("records"):
        if row["note"]:
            print(f"{'-':>4}  {'-':>10}  {row['value']}  (not ranked: {row['note']})")
        else:
            suffix = f"  (no vector: {row['unknown_words']})" if row["unknown_words"] else ""
            print(f"{row['rank']:>4}  {row['score']:>10.4f}  {row['value']}{suffix}")


def _read_values(path: Path) -> list[str]:
    text, encoding_warnings = read_text(path, str(path), hint="save it as text in UTF-8")
    for message in encoding_warnings:
        print(message, file=sys.stderr)
    return [line.strip() for line in text.splitlines() if line.strip()]
