"""Generation of the package's README, which lists its contents and the commands to run it."""

import platform
from collections.abc import Mapping, Sequence
from typing import Any

from clozeit.models.model_files import compute_model_fingerprint
from clozeit.output.archive.portable import Relocations

_MAIN_TEMPLATE = """# A study made with clozeit {version}

This directory holds a study of {sentences} Italian sentences, its results, and what is needed to rerun it.
Open `results/report.html` first. `results/README.md` explains every file and column.

    {signature}

| Place | Holds |
|---|---|
| `config.yaml` | Every setting. It names the input files; one given by `url` is downloaded and checked |
| `model-choices/` | The commit of each model that ran |
| `software/`, `requirements.txt` | The clozeit that made the results, and the versions of its libraries |
| `results/` | The results. `manifest.json` has the checksum of each input |

## Running it again

The results were made with Python {python}. The first run needs a network.
On Linux or macOS, type these lines in this directory:

```sh
python3 -m venv .venv
source .venv/bin/activate
pip install ./software --constraint requirements.txt
mv results results-as-sent
snakemake --cores 4
```

Then compare `results/` with `results-as-sent/`.
On another processor, a surprisal may differ by up to 0.001 bits.
"""
_PARTICIPANTS_SECTION = """
## Participants' data

These sheets have the rows and columns that the study uses, and nothing else of the original files.
A cloze answer that could identify a participant is replaced by a placeholder, as is a value outside
`valid_range`.

"""
_MODELS_SECTION = """
## Models that are not included

The study used models from the author's own directories. Ask the author for them, and put each in the
directory named here before you run the study. The fingerprint is a checksum of a model's files, and the run
refuses a model that has another one.

| Directory | Fingerprint |
|---|---|
"""


def render_package_readme(
    manifest: Mapping[str, Any], relocations: Relocations, sheet_descriptions: Sequence[str]
) -> str:
    """Return the README of a package.

    Args:
        manifest: The manifest of the packed study.
        relocations: Names the local models, which are not included.
        sheet_descriptions: One line for each sheet of behavioral data.
    """
    text = _MAIN_TEMPLATE.format(
        version=manifest["versions"]["clozeit"],
        sentences=f"{manifest['corpus']['sentences']:,}",
        signature=manifest["signature"],
        python=platform.python_version(),
    )
    if sheet_descriptions:
        text += _PARTICIPANTS_SECTION + "".join(f"- {line}\n" for line in sheet_descriptions)
    rows = [
        f"| `{name}` | `{compute_model_fingerprint(directory)}` |\n"
        for name, directory in relocations.models.items()
    ]
    return text + (_MODELS_SECTION + "".join(rows) if rows else "")
