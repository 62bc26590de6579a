"""Read participants' files in the current directory, as a study with these model-written sentences would."""

import re
from pathlib import Path

import pytest
import yaml

from clozeit.config.loader import load_config
from clozeit.core.errors import ClozeitError
from clozeit.corpus.behavioral.loader import read_participant_data
from clozeit.corpus.loader import read_corpus
from support.studies import CHECKOUT

SENTENCE_TEXTS = {
    "s1": "Il pescatore ripara la rete.",
    "s2": "Il sarto cuce la giacca.",
    "s3": "Il cuoco mise la torta nel forno.",
    "s4": "Pioveva forte e Lucia aprì il suo ombrello.",
    "s5": "Domani, forse, nevica.",
    "s6": "Il postino suona due volte.",
}


def load_participant_data(human, texts=SENTENCE_TEXTS):
    sentences = [{"id": name, "genre": "lab", "text": text} for name, text in texts.items()]
    config = load_config([], {"sentences": sentences, "human": human})
    return read_participant_data(config.settings.human, read_corpus(config, []))


def capture_load_error(human):
    with pytest.raises(ClozeitError) as error:
        load_participant_data(human)
    return str(error.value)


def write_rows(name, rows, separator=";"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows), "utf-8")


def parse_hint(message, key):
    """Return the first setting of ``key`` in an error ``message``, as a user would copy it."""
    return yaml.safe_load(re.search(rf"{key}: (\{{.*?\}}|\[.*?\]|\w+)", message)[0])


def load_documented_config(tool):
    """Return the ``human`` config that the manual gives for ``tool``."""
    manual = (CHECKOUT / "docs/people.md").read_text("utf-8")
    (lines,) = re.findall(rf"# {tool}\b.*\n((?:[^\n#`].*\n)+)", manual)
    return yaml.safe_load(lines)


def count_participants(data):
    (rows,) = data.rows.values()
    return rows["participant"].nunique()
