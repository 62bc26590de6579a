import re

import pytest

from clozeit.core.source_digest import compute_source_digest
from support.studies import CHECKOUT

PYTHON_SOURCE = '''"""Module docstring."""
class Scorer:
    """Class docstring."""
    def get_label(self, limit=0):
        """Function docstring."""
        return "label"  # comment
'''
TOML_SOURCE = 'first = "a"  # comment\nsecond = "b"\n'


@pytest.fixture
def hash_source(tmp_path, monkeypatch):
    monkeypatch.setenv("CLOZEIT_CACHE", str(tmp_path / "cache"))

    def hash_source(name, source):
        (tmp_path / name).write_text(source)
        return compute_source_digest.__wrapped__(tmp_path / name)

    return hash_source


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("comment", "note"),
        ("docstring", "summary"),
        ('"""Module docstring."""', "\n"),
        ('"label"', "'label'"),
    ],
)
def test_python_digest_ignores_documentation_or_formatting(hash_source, old, new):
    assert hash_source("a.py", PYTHON_SOURCE.replace(old, new)) == hash_source("a.py", PYTHON_SOURCE)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"label"', '"name"'), ("=0", "=0.0"), ("=0", "=False"), ("=0", "=None"), ("=0", '="0"'), ("=0", "")],
)
def test_python_digest_changes_with_code(hash_source, old, new):
    assert hash_source("a.py", PYTHON_SOURCE.replace(old, new)) != hash_source("a.py", PYTHON_SOURCE)


def test_toml_digest_ignores_comments(hash_source):
    assert hash_source("a.toml", TOML_SOURCE.replace("comment", "")) == hash_source("a.toml", TOML_SOURCE)


@pytest.mark.parametrize("edited_source", ['first = "a"\nsecond = "c"', 'second = "b"\nfirst = "a"'])
def test_toml_digest_changes_with_values_or_key_order(hash_source, edited_source):
    assert hash_source("a.toml", edited_source) != hash_source("a.toml", TOML_SOURCE)


def test_unchanged_source_is_parsed_once(hash_source, monkeypatch):
    expected = hash_source("a.py", PYTHON_SOURCE)
    monkeypatch.delattr("clozeit.core.source_digest._serialize_syntax")
    assert hash_source("b.py", PYTHON_SOURCE) == expected


def test_no_module_reads_docstrings():
    """A docstring that reached a cached result would go stale. The config schema is not cached."""
    pattern = re.compile(r"__doc__|getdoc|model_json_schema")
    paths = (CHECKOUT / "src/clozeit").rglob("*.py")
    assert {path.parent.name for path in paths if pattern.search(path.read_text("utf-8"))} <= {"config"}
