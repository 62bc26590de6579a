"""The direction of a participant measure: whether a higher value means easier or harder."""

import re
from collections.abc import Mapping

from clozeit.schema.tables import get_user_column_name

_TIME_PATTERN = re.compile(r"(?<![a-z])(rts?|ms|msec)(?![a-z])|time|temp[oi]|durat|laten")
_EFFORT_PATTERN = re.compile(f"{_TIME_PATTERN.pattern}|diffic|effort|sforzo|error")


def is_duration_measure(measure: str) -> bool:
    """Return True if the name ``measure`` indicates that its values are durations."""
    return bool(_TIME_PATTERN.search(measure.lower()))


def infer_direction(level: str, measure: str, higher: Mapping[str, str] | None) -> int:
    """Return 1 if a higher value of ``measure`` means easier, and -1 if it means harder.

    ``higher`` is the config's key of that name. Without an entry there, a token's value is a time, and a
    sentence's is a rating unless its name indicates effort. ``level`` is token, sentence or gap.
    """
    if level == "gap":
        return 1
    for name, meaning in (higher or {}).items():
        if get_user_column_name(name) == measure:
            return 1 if meaning == "easier" else -1
    return -1 if level == "token" or _EFFORT_PATTERN.search(measure.lower()) else 1
