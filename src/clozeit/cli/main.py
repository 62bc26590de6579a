"""The ``clozeit`` command."""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from clozeit import __version__
from clozeit.core.console import escape_unprintable
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.errors import ClozeitError, format_error
from clozeit.core.misdecoding import UNDECODED_BYTES, has_undecoded_bytes
from clozeit.core.optional_torch import enable_torch_exclusion
from clozeit.core.threads import set_passive_wait_policy
from clozeit.schema.set_methods import DEFAULT_METHOD, DEFAULT_VECTORS, SET_SIMILARITY_METHODS

_MODEL_HELP = "a hub name or a directory (default: the first in config.yaml here, else UmBERTo)"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in ``arguments``, or in ``sys.argv`` for None, and return the exit status."""
    set_passive_wait_policy()
    enable_torch_exclusion()
    gc.set_threshold(100_000)  # a large corpus is many objects with no reference cycles
    atexit.register(gc.freeze)  # collecting the objects of torch and spaCy at exit takes most of a second
    escape_unprintable()
    args = _build_parser().parse_args(arguments)
    try:
        _validate_encoding(args)
        import_module(args.module).run_command(args)
    except (ClozeitError, OSError) as error:
        print(format_error(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _validate_encoding(args: argparse.Namespace) -> None:
    for value in vars(args).values():
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str) and has_undecoded_bytes(text):
                raise ClozeitError(
                    Diagnostic(
                        f"The argument {quote_value(text)} {UNDECODED_BYTES.message}", UNDECODED_BYTES.hint
                    )
                )


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clozeit",
        description="Masked-word studies of Italian.",
        epilog="A study itself is run with `snakemake --cores 4` in its directory.",
    )
    parser.add_argument("--version", action="version", version=f"clozeit {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add_command(name: str, help_text: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=help_text, description=help_text)
        subparser.set_defaults(module=f"clozeit.cli.{name}")
        return subparser

    init = add_command("init", "create a study directory, with a config and the bundled corpus")
    init.add_argument("directory", type=Path, metavar="DIR")

    check = add_command("check", "check a config and its sentences, without loading a model")
    check.add_argument("config", type=Path, nargs="?", default=Path("config.yaml"), metavar="CONFIG")

    predict = add_command("predict", "show the model's candidates for each content word of a sentence")
    predict.add_argument("sentence")
    predict.add_argument("--model", help=_MODEL_HELP)
    predict.add_argument("--top-k", type=int, metavar="N", help="the number of candidates (default: 10)")

    explain_command = add_command("explain", "say why each content word of a sentence is easy or hard")
    text_source = explain_command.add_mutually_exclusive_group()
    text_source.add_argument("sentence", nargs="?", help="if omitted, sentences are read from standard input")
    text_source.add_argument("--file", type=Path, help="a poem, as plain text or TEI")
    explain_command.add_argument("--model", help=_MODEL_HELP)
    explain_command.add_argument("--figure", type=Path, metavar="FILE", help="draw the poem, as .pdf or .png")
    explain_command.add_argument("--shade", choices=["surprisal", "rarity", "gain"], default="surprisal")

    score = add_command("score", "write the surprisal, frequency and lemma of each word of a file")
    score.add_argument("file", type=Path, metavar="FILE", help="a sheet of sentences, or any corpus file")
    score.add_argument("--output", type=Path, required=True, metavar="CSV", help="the file to write")
    score.add_argument("--model", help=_MODEL_HELP)
    score.add_argument(
        "--targets", choices=["all", "content"], default="all", help="the words to score (default: all)"
    )
    score.add_argument(
        "--context", type=int, default=0, metavar="N", help="neighboring sentences on each side (default: 0)"
    )
    score.add_argument("--text-column", metavar="NAME", help="the column with the sentences (default: text)")

    suggest = add_command("suggest", "give whole words that fit a gap, likely and unlikely ones")
    suggest.add_argument("frame", help='a sentence with one gap: "Ha munto la ___ ieri."')
    suggest.add_argument("--like", metavar="WORD", help="match its inflection, frequency and length")
    suggest.add_argument("--model", help=_MODEL_HELP)
    suggest.add_argument("--csv", type=Path, metavar="FILE", help="write all the words to this file")

    reorder = add_command("reorder", "store a sheet's canonical orders as positions, with no words")
    reorder.add_argument("sheet", type=Path, metavar="SHEET", help="with id, noncanonical and canonical")
    reorder.add_argument("file", type=Path, metavar="FILE", help="the CSV file to write")
    reorder.add_argument("--credit", default="", help="who wrote the orders, for the results' source column")
    reorder.add_argument("--ids", nargs="+", metavar="ID", help="only these rows: ids, patterns or ranges")

    rank = add_command("rank", "rank possible values by their similarity to a phrase")
    rank.add_argument("phrase", help="the phrase, in quotes; its topic counts, and negation does not")
    values = rank.add_argument("values", nargs="+", metavar="value", help="the values, each in quotes")
    values.required = False  # with nargs="*", values written after an option would be rejected
    rank.add_argument("--values-file", type=Path, metavar="FILE", help="more values, one a line")
    rank.add_argument(
        "--method",
        default=DEFAULT_METHOD,
        help=f"one of {', '.join(SET_SIMILARITY_METHODS)} (default: %(default)s)",
    )
    rank.add_argument(
        "--vectors",
        default=DEFAULT_VECTORS,
        help="a spaCy or masked model, or a GloVe, fastText or word2vec text file (default: %(default)s)",
    )
    rank.add_argument("--language", help="of SIF's word probabilities (default: the spaCy model's, else it)")
    return parser
