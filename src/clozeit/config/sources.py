"""The keys that name a file, and those that choose sentences from it."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from clozeit.config.experiment import normalize_level
from clozeit.config.fields import normalize_for_comparison
from clozeit.config.values import CaseInsensitive, CommaSeparated, ConfigSection, Count, GenreName, Text
from clozeit.core.diagnostics import Diagnostic, quote_value


class FileSource(ConfigSection):
    """A file, by its path or by its address."""

    shorthand = "path"
    path: Text | None = Field(default=None, description="A local file.")
    url: Text | None = Field(
        default=None, description="In place of `path`: an address, which is downloaded once."
    )
    sha256: Annotated[Text, CaseInsensitive] | None = Field(
        default=None, description="The file's checksum, which `url` needs."
    )
    encoding: Text | None = Field(
        default=None, description="Such as `cp1252`, if clozeit detects the wrong one."
    )

    @property
    def key(self) -> str:
        """The path or the URL, as configured."""
        return self.path or self.url or ""

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str | None) -> str | None:
        try:
            "è".encode(name or "utf-8", "replace")
        except (LookupError, ValueError):
            raise ValueError(
                Diagnostic(
                    f"{quote_value(name)} is not a known encoding",
                    hint="write utf-8, cp1252 (Windows), mac-roman or cp850 (DOS)",
                )
            ) from None
        return name

    @model_validator(mode="after")
    def _validate_path_or_url(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError(Diagnostic("give either path, or url with sha256"))
        if self.path and re.search(r"[\x00-\x1f]", self.path):
            raise ValueError(
                Diagnostic(
                    f"{quote_value(self.path)} contains a control character", hint="write / for \\ in a path"
                )
            )
        if self.path and re.match(r"https?://", self.path):
            raise ValueError(
                Diagnostic(f"{quote_value(self.path)} is a URL", hint="write {url: ..., sha256: ...}")
            )
        if self.url and not re.fullmatch(r"https?://[^/\s\[\]]+/[^\x00-\x1f]*", self.url):
            raise ValueError(
                Diagnostic(
                    f"{quote_value(self.url)} is not the https:// URL of a file",
                    hint="for a local file, use path",
                )
            )
        if (self.url or self.sha256) and not re.fullmatch(r"[0-9a-f]{64}", self.sha256 or ""):
            raise ValueError(
                Diagnostic("sha256 must be the file's checksum, the 64 characters that sha256sum prints")
            )
        return self


class SheetSource(FileSource):
    """A sheet, with what the user says of its columns and rows."""

    columns: dict[str, str] | None = Field(
        default=None,
        description="Our name for a heading: `{text: Stimolo}`. With `none`, no column is that one.",
    )
    where: dict[str, Annotated[list[str], CommaSeparated]] | None = Field(
        default=None, description="The rows to keep, by their values in any letter case: `{condition: [AI]}`."
    )

    @field_validator("columns")
    @classmethod
    def _normalize_columns(cls, columns: dict[str, str] | None) -> dict[str, str] | None:
        """Replace ``none`` with an empty header, which means that no column has that standard name."""
        if columns is None:
            return None
        columns = {
            name: "" if text.lower() in ("none", "null", "~") else text for name, text in columns.items()
        }
        headers = [normalize_for_comparison(header) for header in columns.values() if header]
        if len(set(headers)) < len(headers):
            raise ValueError(
                Diagnostic("a header is given twice", hint="each column can have only one standard name")
            )
        return columns

    @field_validator("where")
    @classmethod
    def _validate_where(cls, where: dict[str, list[str]] | None) -> dict[str, list[str]] | None:
        for header, values in (where or {}).items():
            if not values:
                raise ValueError(
                    Diagnostic(
                        f"{quote_value(header)} has no values", hint="list those to keep, as in [AI, AA]"
                    )
                )
        return where


class CorpusEntry(SheetSource):
    """A file of sentences. See docs/sentences.md for sheets, and docs/corpora.md for the other formats."""

    genre: GenreName | None = Field(
        default=None, description="For sentences that have no genre of their own."
    )
    format: Annotated[Literal["sheet", "conllu", "tei", "text"], CaseInsensitive] | None = Field(
        default=None, description="The file's kind, if clozeit mistakes it."
    )
    conditions: dict[str, Text] | None = Field(
        default=None,
        description="For a sheet with one item in each row: each level and its column, the baseline first, "
        "as in `{grammatical: sen, ungrammatical: wrong_sen}`.",
    )
    verse: bool | None = Field(default=None, description="Whether line breaks are verse breaks.")
    ids: Annotated[list[Text], CommaSeparated] | None = Field(
        default=None, description="The sentences to keep: ids, patterns with `*`, or ranges as `FIRST..LAST`."
    )
    min_words: Count | None = Field(default=None, description="Leave out shorter sentences.")
    max_words: Count | None = Field(default=None, description="Leave out longer sentences.")
    sample: Count | None = Field(
        default=None,
        description="Keep this many sentences, drawn by the seed. In a design with `item`, keep this many "
        "whole items, and all the fillers.",
    )
    context: int = Field(
        default=0, ge=0, le=100, description="Neighbouring sentences that the model sees on each side."
    )
    reorder: FileSource | None = Field(
        default=None, description="A file of canonical orders. Only its sentences are kept, as pairs."
    )
    source: str | None = Field(
        default=None, description="The credit, for sentences that have none of their own."
    )

    @field_validator("conditions")
    @classmethod
    def _normalize_conditions(cls, conditions: dict[str, str] | None) -> dict[str, str] | None:
        if conditions is None:
            return None
        normalized = {normalize_level(level): header for level, header in conditions.items()}
        headers = set(map(normalize_for_comparison, normalized.values()))
        if len(headers) < max(2, len(conditions)) or "" in normalized:
            raise ValueError(
                Diagnostic(
                    "give two or more levels, each with a different column",
                    hint="write {grammatical: sen, ungrammatical: wrong_sen}",
                )
            )
        return normalized

    @model_validator(mode="after")
    def _validate_keys_with_conditions(self) -> Self:
        if self.conditions and self.context:
            raise ValueError(
                Diagnostic(
                    "with conditions, context would show the model the neighbouring items",
                    hint="remove context. For a column of context, write columns: {before: HEADER}",
                )
            )
        if self.conditions and self.reorder:
            raise ValueError(Diagnostic("conditions and reorder both make pairs", hint="remove one"))
        return self

    @model_validator(mode="after")
    def _validate_length_range(self) -> Self:
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise ValueError(
                Diagnostic(
                    f"min_words ({self.min_words}) exceeds max_words ({self.max_words})", hint="swap them"
                )
            )
        return self
