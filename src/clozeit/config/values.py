"""The types of config values, with the notations that they accept, and the base class of sections."""

import re
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def normalize_genre_label(text: str) -> str:
    """Return the canonical label of the genre ``text``: "Poetry " is poetry."""
    return normalize_genre_name(text).lower()


def normalize_genre_name(text: str) -> str:
    """Return the genre ``text`` as a report shows it, which is with its capitals."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).rstrip(".,; ")


def _expand_thousands(text: str) -> str:
    """Convert 50.000, 50,000, 50 000 and 50k to 50000. Pydantic would read the first as 50."""
    if re.fullmatch(r"[1-9]\d{0,2}([.,'\s]\d{3})+", text):
        return re.sub(r"\D", "", text)
    return re.sub(r"(?<=\d)[kK]$", "000", text)


def split_labels(text: str) -> list[str]:
    """Split ``text`` at its commas, so that a list of labels needs no brackets."""
    return [label.strip() for label in text.split(",")]


def _make_string_validator(convert: Callable[[str], Any]) -> BeforeValidator:
    return BeforeValidator(lambda value: convert(value) if isinstance(value, str) else value)


Count = Annotated[int, Field(ge=1), _make_string_validator(_expand_thousands)]
Weight = Annotated[
    float, Field(ge=0, allow_inf_nan=False), _make_string_validator(lambda text: text.replace(",", "."))
]
Text = Annotated[str, Field(min_length=1)]
Genre = Annotated[Text, _make_string_validator(normalize_genre_label)]
GenreName = Annotated[Text, _make_string_validator(normalize_genre_name)]
CommaSeparated = _make_string_validator(split_labels)
CaseInsensitive = _make_string_validator(str.lower)
# A single entry needs no list syntax.
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)


class ConfigSection(BaseModel):
    """An immutable section of the config, which rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    shorthand: ClassVar[str | None] = None  # the key that a plain string stands for

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {cls.shorthand: value} if cls.shorthand and isinstance(value, str) else value
