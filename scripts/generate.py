"""Generate the config's JSON Schema and two pages of the manual from the declarations in the source."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from clozeit.config.fields import SENTENCE_FIELDS
from clozeit.config.loader import build_json_schema
from clozeit.config.schema import Settings
from clozeit.config.sources import CorpusEntry, SheetSource
from clozeit.config.values import ConfigSection
from clozeit.output.results.readme import render_file_sections
from clozeit.schema.files import CONVENTIONS, RESULT_FILES

CHECKOUT = Path(__file__).resolve().parents[1]

CONFIG_INTRODUCTION = """\
`config.yaml` describes a study. A key without a value takes its default, and an unknown key is an error.
Paths start from the working directory. `clozeit check` reports every problem at once."""

CONFIG_APPENDIX = r"""## Changing a value for one run

```sh
snakemake --cores 4 --config top_k=5 'weights={semantic: 1}'
snakemake --cores 4 --configfile my.yaml
```

`--configfile` replaces `config.yaml`. Several files apply in order, and `--config` comes last. `frequency`
and `weights` merge key by key, and any other key is replaced whole.

## Writing YAML

- Put a sentence in straight double quotes if it has `: ` or ` #`, or a comma inside `{ }`. Write `\"` for a
  quote within it.
- For verse, write `text: |` and indent the lines below it, or put ` / ` between them. Otherwise YAML joins
  them.
- `id: 010` and `targets: [no]` stay as typed.
- `50.000` and `50k` mean 50000. `0,5` means 0.5, except inside `{ }`.
- Curly quotes, tabs, UTF-16 and Windows-1252 are read, but Snakemake may refuse them in a `--configfile`."""


def generate_files() -> dict[str, str]:
    """Return the content of each generated file, keyed by its path in the checkout."""
    return {
        "workflow/schemas/config.schema.json": json.dumps(build_json_schema(), indent=2) + "\n",
        "docs/config.md": _render_page("The config", "config", _iter_config_blocks()),
        "docs/columns.md": _render_page("Result files and columns", "schema", _iter_column_blocks()),
    }


def _render_page(title: str, package: str, blocks: Iterator[str]) -> str:
    warning = f"`make schema` generates this page from `src/clozeit/{package}/`, so do not edit it."
    text = "\n\n".join([f"# {title}", warning, *blocks]) + "\n"
    return re.sub(r"`?docs/([\w-]+\.md)`?", r"[\1](\1)", text)


def _iter_column_blocks() -> Iterator[str]:
    settings = {key: f"`{key}`" for key in ("top_k", "high_rank", "dictionary_size")}
    yield "A study can write all these files. Its `results/README.md` describes those that it has."
    yield CONVENTIONS.format_map(settings)
    yield from render_file_sections(
        {name: file.columns.split() for name, file in RESULT_FILES.items()}, settings, None
    )


def _iter_config_blocks() -> Iterator[str]:
    yield CONFIG_INTRODUCTION
    yield "## Keys"
    yield _render_key_table(Settings.model_fields) + "\n| `sentences` | none | Sentences typed here. |"
    yield "### `sentences`"
    yield "These are also the columns of a sheet. See docs/sentences.md."
    fields = (f"| `{key}` | {meaning} |" for key, meaning in SENTENCE_FIELDS.items())
    yield "\n".join(["| Key | Meaning |", "|---|---|", *fields])

    keys_by_section: dict[type[ConfigSection], list[str]] = {}
    for key, section in _iter_subsections(Settings):
        keys_by_section.setdefault(section, []).append(f"`{key}`")
    for section, keys in keys_by_section.items():
        yield f"### {', '.join(keys)}"
        shorthand = f"A plain text stands for `{section.shorthand}`." if section.shorthand else None
        if description := " ".join(filter(None, [section.__doc__, shorthand])):
            yield description
        fields = dict(section.model_fields)
        if issubclass(section, SheetSource) and section is not CorpusEntry:
            yield f"It also takes `{'`, `'.join(SheetSource.model_fields)}`, as `corpus` does."
            fields = {key: field for key, field in fields.items() if key not in SheetSource.model_fields}
        yield _render_key_table(fields)
    yield CONFIG_APPENDIX


def _iter_subsections(section: type[ConfigSection]) -> Iterator[tuple[str, type[ConfigSection]]]:
    """Yield the dotted key and the type of each section nested in ``section``, as ``frequency.list``."""
    for key, field in section.model_fields.items():
        if subsection := _find_section_type(field.annotation):
            yield key, subsection
            yield from ((f"{key}.{name}", descendant) for name, descendant in _iter_subsections(subsection))


def _find_section_type(annotation: Any) -> type[ConfigSection] | None:
    if isinstance(annotation, type) and issubclass(annotation, ConfigSection):
        return annotation
    return next(filter(None, map(_find_section_type, get_args(annotation))), None)


def _render_key_table(fields: dict[str, FieldInfo]) -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in fields.items():
        assert field.description, f"The config key {key} has no description; add one in the schema."
        default = "required" if field.is_required() else _format_default(field.default)
        rows.append(f"| `{key}` | {default} | {field.description}{_describe_allowed_values(field)} |")
    return "\n".join(rows)


def _format_default(value: Any) -> str:
    """Return the default ``value`` in the syntax of the config."""
    if value is None or value == []:
        return "none"
    if isinstance(value, ConfigSection):
        return "see below"
    if isinstance(value, list) and isinstance(value[0], ConfigSection):
        return ", ".join(f"`{model.name}`, or else `{model.fallback.name}`" for model in value)
    if isinstance(value, list | tuple):
        return f"`[{', '.join(value)}]`"
    return f"`{str(value).lower()}`"


def _describe_allowed_values(field: FieldInfo) -> str:
    """Return a sentence with the choices of ``field`` or its lower and upper bounds, if it has any."""
    if len(choices := _collect_choices(field.annotation)) > 1:
        *others, last = (f"`{choice}`" for choice in choices)
        return f" It is {', '.join(others)} or {last}."
    bounds = [
        getattr(constraint, bound)
        for bound in ("ge", "le")
        for constraint in field.metadata
        if hasattr(constraint, bound)
    ]
    return f" It is from {bounds[0]} to {bounds[1]}." if len(bounds) == 2 else ""


def _collect_choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if get_origin(annotation) is dict:
        return []
    return [choice for part in get_args(annotation) for choice in _collect_choices(part)]


if __name__ == "__main__":
    for name, text in generate_files().items():
        (CHECKOUT / name).write_text(text, encoding="utf-8", newline="\n")
