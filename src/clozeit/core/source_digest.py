"""The checksum of a source file, independent of its comments, docstrings and formatting."""

import ast
import tomllib
from functools import cache
from pathlib import Path

from clozeit.core.files import compute_digest, compute_sha256, memoize_checksum

# An edit to this module invalidates the memoized digests.
_ALGORITHM_CHECKSUM = compute_sha256(Path(__file__))


@cache
def compute_source_digest(path: Path) -> str:
    """Hash ``path``: the syntax tree of a Python file, the data of a TOML file, or else the bytes."""
    if path.suffix not in (".py", ".toml"):
        return compute_sha256(path)
    source = path.read_text(encoding="utf-8")

    def hash_parsed_source() -> str:
        parsed = _serialize_syntax(ast.parse(source)) if path.suffix == ".py" else tomllib.loads(source)
        return compute_digest(ascii(parsed))  # as a string, because JSON would sort the keys of a TOML table

    # Every run hashes every module, and parsing them takes far longer than reading them.
    return memoize_checksum([_ALGORITHM_CHECKSUM, path.suffix, source], hash_parsed_source)


def _serialize_syntax(node: object) -> object:
    """Omit empty fields, because new Python versions add some; ``ast.dump`` differs between versions."""
    if isinstance(node, list):
        return [_serialize_syntax(child) for child in node if not _is_docstring(child)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _serialize_syntax(value) for name, value in ast.iter_fields(node)}
    return type(node).__name__, {name: value for name, value in fields.items() if value not in (None, [])}


def _is_docstring(node: object) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return isinstance(node.value.value, str)
    return False
