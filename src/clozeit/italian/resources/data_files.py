"""Loading of the TOML data file that accompanies a module."""

import tomllib
from pathlib import Path
from typing import Any


def load_module_data(module_file: str) -> dict[str, Any]:
    """Parse the TOML file with the stem of ``module_file``, the name by which the code digest finds it."""
    return tomllib.loads(Path(module_file).with_suffix(".toml").read_text(encoding="utf-8"))


def parse_equivalents(text: str) -> dict[str, str]:
    """Parse ``text`` such as ``alma=anima loco=luogo`` into a mapping."""
    return dict(entry.split("=") for entry in text.split())
