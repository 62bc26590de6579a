"""The files that ``make schema`` writes are up to date, and their declarations are complete."""

import re
import runpy

import pytest

from clozeit.analysis.validation.checks import ValidationCheck
from clozeit.config.schema import Settings
from clozeit.schema.columns import explain_column, load_column_declarations
from clozeit.schema.files import FEATURED_FILES, RESULT_FILES
from support.studies import CHECKOUT


@pytest.fixture(scope="module")
def generated_files():
    return runpy.run_path(CHECKOUT / "scripts/generate.py")["generate_files"]()


def test_generated_files_are_up_to_date(generated_files):
    stale_names = [
        name for name, text in generated_files.items() if (CHECKOUT / name).read_text("utf-8") != text
    ]
    assert len(generated_files) == 3
    assert stale_names == [], "run `make schema`"


def test_config_page_documents_every_key(generated_files):
    schema = Settings.model_json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section["properties"]}
    assert keys - set(re.findall(r"^\| `(\w+)` \|", generated_files["docs/config.md"], re.M)) == set()


@pytest.fixture
def declared_columns():
    return {(name, column) for name, file in RESULT_FILES.items() for column in file.columns.split()}


def test_every_declared_column_has_a_meaning(declared_columns):
    assert [key for key in declared_columns if not explain_column(*key)] == []


def test_every_meaning_has_a_declared_column(declared_columns):
    valid_keys = declared_columns | {("any", column) for _, column in declared_columns}
    stems = {(name, re.sub("(_other)?_misses$", "", column)) for name, column in valid_keys}
    assert load_column_declarations().keys() - valid_keys - stems == set()


def test_featured_files_are_declared():
    assert FEATURED_FILES.keys() <= RESULT_FILES.keys()


def test_validation_tables_have_the_fields_of_check():
    for name in ("similarity", "annotation", "constructions", "simulation"):
        assert tuple(RESULT_FILES[f"validation/{name}"].columns.split()) == ValidationCheck._fields
