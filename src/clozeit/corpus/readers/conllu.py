"""A CoNLL-U parser that yields sentences with their tokens and syntactic words.

The conllu library gives no line numbers, and silently accepts a row with shifted fields or two sentences with
no blank line between them.
"""

import re
from collections.abc import Iterable, Iterator
from sys import intern
from typing import NamedTuple

from clozeit.core.diagnostics import Diagnostic, SourceLocation
from clozeit.core.errors import ClozeitError
from clozeit.italian.syntax.marked_orders import SyntacticWord

_WORD_ID_PATTERN = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")


class Token(NamedTuple):
    """A surface token, with the indices of its syntactic words."""

    form: str
    words: range
    misc: str
    word_misc: str = ""  # the MISC field of a multiword token's last word


class GoldTree(NamedTuple):
    """An annotated sentence. ``line`` is the number of its first line."""

    line: int
    comments: dict[str, str]
    tokens: list[Token]
    words: list[SyntacticWord]


def read_conllu_trees(lines: Iterable[str], file_name: str) -> Iterator[GoldTree]:
    """Yield each sentence of ``lines`` lazily, to bound memory use. Errors name ``file_name``."""
    tree = None
    for line_number, line in enumerate(map(str.rstrip, lines), 1):
        if tree and tree.tokens and (not line or line[0] == "#"):
            yield tree
            tree = None
        if not line:
            continue
        tree = tree or GoldTree(line_number, {}, [], [])
        if line[0] == "#":
            key, _, value = line[1:].partition("=")
            tree.comments[key.strip()] = value.strip()
        elif error_message := _add_row(tree, line):
            raise ClozeitError(
                Diagnostic(
                    f'"{line[:60]}" is not CoNLL-U: {error_message}',
                    hint="correct the line, or give the file's real format in its entry (format: sheet, tei "
                    "or text)",
                    location=SourceLocation(file_name, "line", line_number),
                )
            )
    if tree and tree.tokens:
        yield tree


def _add_row(tree: GoldTree, line: str) -> str:
    """Add the row ``line`` to ``tree``. Return an error message, or "" if the row is valid."""
    fields = line.split("\t")
    if len(fields) != 10:
        return f"a word has 10 fields with tabs between them, and this line has {len(fields)}"
    identifier, form, lemma, upos, _, feats, head, deprel, _, misc = fields
    match = _WORD_ID_PATTERN.fullmatch(identifier)
    if match and match[2] == ".":  # an empty node is not in the text
        return ""
    index = len(tree.words)
    if not match or int(match[1]) != index + 1:
        return f"expected word number {index + 1} (an empty line ends each sentence)"
    if match[2]:
        tree.tokens.append(Token(form, range(index, max(int(match[3]), index + 1)), misc))
        return ""
    if head != "_" and not (head.isdecimal() and len(head) < 10):
        return f'its head "{head}" is not a word\'s number'
    if not tree.tokens or index not in tree.tokens[-1].words:
        tree.tokens.append(Token(form, range(index, index + 1), misc))
    else:
        tree.tokens[-1] = tree.tokens[-1]._replace(word_misc=misc)
    parent = None if head == "_" or not int(head) else int(head) - 1
    tree.words.append(
        SyntacticWord(
            form, _parse_field(lemma), _parse_field(upos), _parse_field(feats), parent, _parse_field(deprel)
        )
    )
    return ""


def _parse_field(field: str) -> str:
    return "" if field == "_" else intern(field)  # tags and lemmas recur a million times
