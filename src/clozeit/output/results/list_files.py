"""Export of a stimulus list for experiment software.

PCIbex and PsychoPy read the CSV file. jsPsych cannot, and takes the JSON as its ``timeline_variables``.
"""

import keyword
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from clozeit.output.results.csv_files import write_csv

SENTENCE_COLUMN = "sentence"
# PCIbex would counterbalance by these columns, and show each participant the rows of one level only.
_PCIBEX_NAMES = ("group", "list")
# PsychoPy Builder makes a global variable of each column, which must not shadow a name of its script.
_PSYCHOPY_NAMES = {
    "default names": "aperture brush button cam code dots form grating image joystick key_resp mic mouse "
    "movie pan polygon prog resources roi slider sound_1 survey text textbox trial trials ISI",
    "variables": "buttons component continueRoutine currentLoop dlg endExpNow expInfo expName filename "
    "frameDur frameN globalClock keyboard level logFile paramName routineTimer self t theseKeys "
    "thisComponent thisExp win x y",
    "modules": "clock colors core data event gui hardware layout logging microphone misc np os prefs "
    "priority psychopy sound status sys visual",
    "numpy": "asarray average cos linspace log log10 normal pi randint random shuffle sin sqrt std tan",
    "builtins": "bool dict float format int len max min print range round str tuple type",
    "dict methods": "clear copy fromkeys get items keys pop popitem setdefault update values",
}
_RESERVED_NAMES = {SENTENCE_COLUMN, *keyword.kwlist, *" ".join(_PSYCHOPY_NAMES.values()).split()}
# A cell that PsychoPy would evaluate as Python, or a spreadsheet as a formula. A signed number is neither.
_EVALUATED_CELL_PATTERN = re.compile(r"\[.*\]$|(?![-+]\d+(?:\.\d+)?$)'*[-+=@]", re.DOTALL)


def write_stimulus_list(rows: pd.DataFrame, path: Path) -> None:
    """Write ``rows`` as CSV at ``path``, and as JSON beside it."""
    rows = rows.set_axis(_build_column_names(rows.columns), axis="columns")
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.to_json(path.with_suffix(".json"), orient="records", force_ascii=False, indent=1)
    write_csv([rows], path, escape_stimulus)


def escape_stimulus(cell: str) -> str:
    """Return ``cell``, prefixed with a no-break space if it would otherwise be evaluated.

    An apostrophe would be displayed, and PCIbex's self-paced reading splits words at a plain space.
    """
    return f"\N{NO-BREAK SPACE}{cell}" if _EVALUATED_CELL_PATTERN.match(cell) else cell


def _build_column_names(names: Iterable[str]) -> list[str]:
    """Return distinct identifiers, in ASCII, that neither PsychoPy nor PCIbex reserves."""
    column_names: list[str] = []
    for name in names:
        if name == "text":
            column_names.append(SENTENCE_COLUMN)
            continue
        ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        identifier = re.sub(r"\W+", "_", ascii_name)
        if not identifier[:1].isalpha() or identifier.lower() in _PCIBEX_NAMES:
            identifier = f"own_{identifier}"
        while identifier in _RESERVED_NAMES or identifier in column_names:
            identifier = f"own_{identifier}"
        column_names.append(identifier)
    return column_names
