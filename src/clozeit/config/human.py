"""The keys under ``human``."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from clozeit.config.fields import normalize_header
from clozeit.config.sources import SheetSource
from clozeit.config.values import CaseInsensitive, CommaSeparated, ConfigSection, OneOrMore, Text
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.files import resolve_local_path
from clozeit.core.messages import suggest_choice

# Hidden files, Excel's lock files, backups, and the metadata files of Windows and macOS.
_IGNORED_FILE_NAME_PATTERN = re.compile(
    r"(\.|~\$).*|.*(~|\.tmp|Zone\.Identifier|thumbs\.db)|desktop\.ini|Icon\r", re.IGNORECASE
)


def _parse_range(value: Any) -> tuple[float, float]:
    bounds = value.split(",") if isinstance(value, str) else value
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        raise ValueError(
            Diagnostic("give the lowest and the highest valid value, as in [100, 3000] or [0.1, 3]")
        ) from None
    for bound in bounds:
        if isinstance(bound, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", bound.strip()):
            interpretations = f"{bound.replace('.', '')} or {float(bound):g}"
            raise ValueError(
                Diagnostic(
                    f"{quote_value(bound)} may be {interpretations}",
                    hint="write it with more or fewer than three decimals",
                )
            )
    if not -math.inf < low < high < math.inf:
        raise ValueError(
            Diagnostic(
                f"[{low:g}, {high:g}] is not a valid range",
                hint="give two finite numbers, the lower one first",
            )
        )
    return low, high


Range = Annotated[tuple[float, float], BeforeValidator(_parse_range)]


class ParticipantSheetConfig(SheetSource):
    """A sheet of participants' data. In its path, `*` stands for any part of a file's name."""

    missing: Annotated[list[str], CommaSeparated] | None = Field(
        default=None, description="Further values that mean no data: `[-999]`."
    )
    participant_ids: Annotated[Literal["shared", "separate"], CaseInsensitive] | None = Field(
        default=None,
        description="Whether an id in two files or lists is one participant (`shared`) or two (`separate`).",
    )

    def expand_glob(self) -> list[Self]:
        """Return a copy for each file that the glob ``path`` matches, or ``[self]`` if none does."""
        pattern = resolve_local_path(self.path or "")
        name_pattern = re.compile(re.escape(pattern.name).replace(r"\*", ".*"), re.IGNORECASE)  # as in .XLSX
        files = pattern.parent.glob("*") if "*" in pattern.name else ()
        names = sorted(file.name for file in files if name_pattern.fullmatch(file.name) and file.is_file())
        paths = [
            Path(self.path or "").with_name(name)
            for name in names
            if not _IGNORED_FILE_NAME_PATTERN.fullmatch(name)
        ]
        return [self.model_copy(update={"path": path.as_posix()}) for path in paths] or [self]


class MeasureSheetConfig(ParticipantSheetConfig):
    """A sheet of participants' numbers. In its path, `*` stands for any part of a file's name."""

    measures: Annotated[list[Text], CommaSeparated] = Field(
        description="The headings of its columns of numbers."
    )
    higher: dict[str, Annotated[Literal["easier", "harder"], CaseInsensitive]] | None = Field(
        default=None, description="What a higher value of a measure means: `{effort: harder}`, or `easier`."
    )
    valid_range: dict[str, Range] | None = Field(
        default=None,
        description="Values outside it are excluded and counted: `[100, 3000]`, or `{gaze_ms: [80, 1200]}`.",
    )

    @field_validator("valid_range", mode="before", json_schema_input_type=Range | dict[str, Range] | None)
    @classmethod
    def _expand_valid_range(cls, value: Any, info: ValidationInfo) -> Any:
        """Apply a single range to every measure."""
        if value is None or isinstance(value, dict):
            return value
        return dict.fromkeys(info.data.get("measures", ()), _parse_range(value))

    @field_validator("measures")
    @classmethod
    def _validate_measures(cls, measures: list[str]) -> list[str]:
        names = [normalize_header(name) for name in measures]
        if not names or not all(names) or len(set(names)) < len(names):
            raise ValueError(Diagnostic("name each column of numbers once, as in [gaze_ms, total_ms]"))
        for measure, name in zip(measures, names, strict=True):
            if name in ("sentenceid", "id", "order", "token", "word", "participant", "item", "passage"):
                raise ValueError(
                    Diagnostic(
                        f"{quote_value(measure)} identifies a row and is not a measure",
                        hint="name a column of numbers",
                    )
                )
        return measures

    @model_validator(mode="after")
    def _check_measure_names(self) -> Self:
        for key in ("higher", "valid_range"):
            for name in getattr(self, key) or ():
                if name not in self.measures:
                    raise ValueError(
                        Diagnostic(
                            f"{quote_value(name)} under {key} is not listed under measures",
                            hint=suggest_choice(name, self.measures),
                        )
                    )
        return self


class ParticipantDataConfig(ConfigSection):
    """Participants' data on the study's sentences. See docs/people.md."""

    words: MeasureSheetConfig | None = Field(default=None, description="Reading times.")
    sentences: MeasureSheetConfig | None = Field(default=None, description="Ratings.")
    answers: Annotated[list[ParticipantSheetConfig], OneOrMore] = Field(
        default=[], description="Cloze answers."
    )

    @model_validator(mode="after")
    def _require_sheet(self) -> Self:
        if not (self.words or self.sentences or self.answers):
            raise ValueError(Diagnostic("give words, sentences or answers, as in answers: answers.csv"))
        return self

    def list_sheets(self, kind: str) -> list[Any]:
        """Return one sheet config for each file of ``kind``, which is words, sentences or answers."""
        configs = self.answers if kind == "answers" else filter(None, [getattr(self, kind)])
        return list({sheet.key: sheet for config in configs for sheet in config.expand_glob()}.values())

    def list_paths(self) -> list[str]:
        """Return the paths of all the local files, with wildcards expanded."""
        return [
            sheet.path
            for kind in ParticipantDataConfig.model_fields
            for sheet in self.list_sheets(kind)
            if sheet.path
        ]

    def anonymize(self) -> Self:
        """Return the section as the results and the reviewers' package store it.

        File names, headers and ``where`` are replaced or omitted, since they may identify participants.
        """
        anonymized_values: dict[str, Any] = {}
        for kind, sheet_config in self:
            if isinstance(sheet_config, MeasureSheetConfig):
                anonymized_values[kind] = sheet_config.model_dump(
                    include={"measures", "higher", "valid_range"}
                )
                anonymized_values[kind] |= {"path": f"people/{kind}.csv", "missing": []}
            elif sheet_config:
                anonymized_values[kind] = f"people/{kind}.csv"
        return self.model_validate(anonymized_values)
