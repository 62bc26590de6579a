"""Loading of config files and ``--config`` values. The Snakefile calls it, so its imports are light."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from clozeit.config.experiment import Design
from clozeit.config.fields import SENTENCE_FIELDS
from clozeit.config.human import MeasureSheetConfig, ParticipantDataConfig, ParticipantSheetConfig
from clozeit.config.schema import XLMR, FrequencyConfig, ModelEntry, ModelName, Poems, ScoreWeights, Settings
from clozeit.config.sources import CorpusEntry, FileSource
from clozeit.config.values import ConfigSection
from clozeit.config.yaml_document import YamlNode, convert_to_node, parse_yaml
from clozeit.core import limits
from clozeit.core.decoding import read_text
from clozeit.core.diagnostics import Diagnostic, SourceLocation, quote_value
from clozeit.core.errors import ClozeitError
from clozeit.core.messages import find_closest_match, raise_if_errors, suggest_choice

_SECTIONS: dict[str, type[ConfigSection]] = {
    "models": ModelEntry,
    "fallback": ModelName,
    "corpus": CorpusEntry,
    "frequency": FrequencyConfig,
    "list": FileSource,
    "analyses": FileSource,
    "reorder": FileSource,
    "weights": ScoreWeights,
    "semantic_model": ModelName,
    "design": Design,
    "human": ParticipantDataConfig,
    "words": MeasureSheetConfig,
    "sentences": MeasureSheetConfig,  # under human
    "answers": ParticipantSheetConfig,
    "poems": Poems,
}
_MERGED_KEYS = ("frequency", "weights")  # any other key is replaced whole by a later file
_TYPE_DESCRIPTIONS = {
    "int": "a whole number",
    "float": "a number, such as 0.5",
    "finite": "a number, such as 0.5",
    "bool": "true or false",
    "string": "a text (in quotes, if it has a colon or brackets)",
    "list": "a list, as in [a, b]",
    "tuple": "a list, as in [a, b]",
    "dict": "keys and values, as in {key: value}",
    "model": "keys and values, as in {key: value}",
}
_HUB_NAME_PATTERN = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


@dataclass(frozen=True)
class Config:
    """The validated settings, with the YAML tree that locates each value."""

    settings: Settings
    sentences: tuple[YamlNode, ...]  # unvalidated; the corpus stage interprets them
    root: YamlNode
    warnings: tuple[Diagnostic, ...] = ()  # about the config files themselves

    def get_location(self, *key_path: str | int) -> SourceLocation:
        """Return the location of the value at ``key_path``, as in ``get_location("models", 1)``."""
        return _locate_value(self.root, key_path)


def load_config(files: Sequence[Path], overrides: Mapping[str, object] | None = None) -> Config:
    """Merge ``files`` in order, then ``overrides``. One ``ClozeitError`` lists all the errors."""
    config, errors = load_config_with_errors(files, overrides or {})
    raise_if_errors(errors)
    return config


def load_config_with_errors(
    files: Sequence[Path], overrides: Mapping[str, object]
) -> tuple[Config, list[Diagnostic]]:
    """Merge ``files`` in order, then ``overrides``, and return the config and its errors.

    The config omits the invalid values, so that the caller can still check the rest.
    """
    errors: list[Diagnostic] = []
    warnings: list[Diagnostic] = []
    nodes_by_key: dict[str, YamlNode] = {}
    layers = [_read_config_file(Path(file), errors, warnings) for file in files]
    for layer in [*layers, convert_to_node(overrides, SourceLocation("--config"))]:
        if not isinstance(layer.value, dict):
            errors.append(
                Diagnostic(
                    "this is not a mapping of keys to values",
                    hint="a config is made of lines such as top_k: 10",
                    location=layer.location,
                )
            )
            continue
        for key, node in layer.value.items():
            previous = nodes_by_key.get(key)
            if key in _MERGED_KEYS and previous and isinstance(previous.value, dict):
                if isinstance(node.value, dict):
                    node = YamlNode(previous.value | node.value, node.location)
                elif key == "frequency" and not node.is_empty:
                    node = YamlNode(previous.value | {"list": node}, node.location)
            nodes_by_key[key] = node
    sentences = _extract_sentences(nodes_by_key.pop("sentences", None), errors)
    root = YamlNode(nodes_by_key, SourceLocation(", ".join(map(str, files)) or "--config"))
    settings = _validate_settings(root, errors)
    return Config(settings, sentences, root, tuple(warnings)), errors + _validate_directories(settings, root)


def build_json_schema() -> dict[str, Any]:
    """Return the JSON Schema of a config file, including the shorthands that users may write."""
    document = Settings.model_json_schema()
    sections = document["$defs"]
    for section in _SECTIONS.values():
        if section.shorthand:
            sections[section.__name__]["type"] = ["object", "string"]
    scalar = {"type": ["string", "number", "boolean", "null"]}  # every YAML scalar is read as a string
    fields: dict[str, Any] = {
        name: scalar | {"description": description} for name, description in SENTENCE_FIELDS.items()
    }
    for name in ("targets", "construction", "alternatives"):
        fields[name] |= {"type": ["array", "string", "null"], "items": scalar}
    fields["analysis"] |= {"type": ["object", "string", "null"]}
    fields["fields"] |= {"type": ["object", "null"], "additionalProperties": scalar}
    sections["Sentence"] = {"type": "object", "properties": fields, "additionalProperties": False}
    properties = document["properties"]
    properties["sentences"] = {"type": "array", "items": {"$ref": "#/$defs/Sentence"}, "default": []}
    answers = sections[ParticipantDataConfig.__name__]["properties"]["answers"]
    for list_schema in (properties["models"], properties["corpus"], properties["sentences"], answers):
        item_schema = list_schema.pop("items")
        del list_schema["type"]
        list_schema["anyOf"] = [{"type": "array", "items": item_schema}, item_schema, {"type": "null"}]
    document |= {"title": "clozeit study", "description": "The config.yaml of a study."}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | document


def _read_config_file(file: Path, errors: list[Diagnostic], warnings: list[Diagnostic]) -> YamlNode:
    try:
        text, encoding_warnings = read_text(
            file, str(file), limit=limits.MAX_CONFIG_BYTES, hint="save it as text in UTF-8"
        )
        warnings += encoding_warnings
        return parse_yaml(text, str(file), errors)
    except ClozeitError as error:
        errors += error.diagnostics
        return YamlNode({}, SourceLocation(str(file)))


def _extract_sentences(node: YamlNode | None, errors: list[Diagnostic]) -> tuple[YamlNode, ...]:
    if node is None or node.is_empty:
        return ()
    if isinstance(node.value, str):
        errors.append(
            Diagnostic(
                "sentences must be a list of entries, each starting with a dash, not "
                f"{quote_value(node.value)}",
                hint="files go under corpus",
                location=node.location,
            )
        )
        return ()
    return (
        tuple(item for item in node.value if not item.is_empty) if isinstance(node.value, list) else (node,)
    )


def _to_python(node: YamlNode, known_keys: Sequence[str]) -> Any:
    """Convert ``node`` for pydantic. An empty key among ``known_keys`` is omitted, to take its default."""
    if isinstance(node.value, dict):
        return {
            key: _to_python(item, _get_section_keys(key))
            for key, item in node.value.items()
            if not (item.is_empty and key in known_keys)
        }
    if isinstance(node.value, list):
        return [_to_python(item, known_keys) for item in node.value]
    return node.value.strip()


def _get_section_keys(section: str | None) -> list[str]:
    if section is None:
        return [*Settings.model_fields, "sentences"]
    return list(_SECTIONS[section].model_fields) if section in _SECTIONS else []


def _validate_settings(root: YamlNode, errors: list[Diagnostic]) -> Settings:
    values = _to_python(root, _get_section_keys(None))
    try:
        return Settings.model_validate(values)
    except ValidationError as failure:
        details = failure.errors()
    errors += [_convert_validation_error(detail, root) for detail in details]
    invalid_paths = {detail["loc"][:2] for detail in details}
    valid_values = {
        key: value
        for key, value in values.items()
        if not any(key_path[:1] == (key,) for key_path in invalid_paths)
    }
    if isinstance(values.get("corpus"), list):
        valid_values["corpus"] = [
            entry for index, entry in enumerate(values["corpus"]) if ("corpus", index) not in invalid_paths
        ]
    try:
        return Settings.model_validate(valid_values)
    except ValidationError:
        return Settings()


def _locate_value(root: YamlNode, key_path: Sequence[str | int]) -> SourceLocation:
    node = root
    for key in key_path:
        if isinstance(node.value, dict) and isinstance(key, str):
            node = node.value.get(key, node)
        elif isinstance(node.value, list) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
    return node.location


def _convert_validation_error(error: ErrorDetails, root: YamlNode) -> Diagnostic:
    error_type, value, context = error["type"], error["input"], error.get("ctx", {})
    keys = [part for part in error["loc"] if isinstance(part, str)] or ["the config"]
    location = _locate_value(root, error["loc"])
    key = ".".join(keys)
    if error_type == "extra_forbidden":
        return Diagnostic(
            f"unknown key {quote_value(keys[-1])}",
            hint=_suggest_key(keys),
            location=location,
            value=keys[-1],
            code="unknown-key",
        )
    if error_type == "missing":
        return Diagnostic(f"{key} is missing", hint="add it", location=location)
    if error_type == "value_error":
        (reason,) = context["error"].args
        cause = reason if isinstance(reason, Diagnostic) else Diagnostic(str(reason))
        return replace(cause, message=f"{key}: {cause.message}", location=location)
    if error_type == "string_too_short":
        return Diagnostic(f"{key} is empty", hint="fill it in or remove it", location=location)
    expected = {
        "greater_than_equal": f"{context.get('ge', 0):g} or more",
        "less_than_equal": f"{context.get('le')} or less",
        "less_than": f"below {context.get('lt')}",
        "literal_error": str(context.get("expected")).replace("'", ""),
    }.get(error_type) or _TYPE_DESCRIPTIONS.get(error_type.split("_")[0], "another value")
    collection_descriptions: dict[type, str] = {list: "a list", dict: "a section"}
    actual = collection_descriptions.get(type(value), quote_value(value))
    return Diagnostic(f"{key} is {actual}, but must be {expected}", location=location)


def _suggest_key(keys: Sequence[str]) -> str:
    """Return a hint with the key closest to the last of ``keys``, or the section that it belongs to."""
    key, known_keys = keys[-1], _get_section_keys(keys[-2] if len(keys) > 1 else None)
    if not find_closest_match(key, known_keys):
        if key in _get_section_keys(None):
            return "it belongs at the start of its line, with no indent"
        keys_by_section = {section: _get_section_keys(section) for section in _SECTIONS}
        keys_by_section["sentences"] = list(SENTENCE_FIELDS)
        if sections := [section for section, names in keys_by_section.items() if key in names]:
            return f"it belongs under {' or '.join(sections)}, indented"
    return suggest_choice(key, known_keys)


def _validate_directories(settings: Settings, root: YamlNode) -> list[Diagnostic]:
    errors = []
    for index, entry in enumerate(settings.models):
        for model in filter(None, (entry, entry.fallback)):
            path = os.path.expanduser(model.name)  # noqa: PTH111, Path.expanduser raises on an unknown user
            if os.path.isdir(path):  # noqa: PTH112
                continue
            if os.path.exists(path) or not _HUB_NAME_PATTERN.fullmatch(model.name):  # noqa: PTH110
                errors.append(
                    Diagnostic(
                        f"the model {quote_value(model.name)} is neither a directory nor a name "
                        f"such as {XLMR}",
                        hint="give the directory that contains its config.json",
                        location=_locate_value(root, ("models", index)),
                    )
                )
    location = _locate_value(root, ("results_dir",))
    name = quote_value(settings.results_dir)
    if not settings.results_dir.isprintable():
        return [
            *errors,
            Diagnostic(
                f"results_dir {name} contains a control character",
                hint="write / in a path",
                location=location,
            ),
        ]
    results_directory = Path(os.path.realpath(os.path.expanduser(settings.results_dir)))  # noqa: PTH111
    if Path.cwd().is_relative_to(results_directory):
        errors.append(
            Diagnostic(
                f"results_dir {name} is the study directory or contains it",
                hint="name a separate directory, such as results",
                location=location,
            )
        )
    elif {".clozeit", ".snakemake"} & set(Path(settings.results_dir).parts):
        errors.append(
            Diagnostic(
                f"results_dir {name} is in a work directory",
                hint="name another directory, such as results",
                location=location,
            )
        )
    elif any(os.path.isfile(path) for path in (results_directory, *results_directory.parents)):  # noqa: PTH113
        errors.append(
            Diagnostic(
                f"results_dir {name} is a file or is below one", hint="name a directory", location=location
            )
        )
    return errors
