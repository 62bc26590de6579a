"""Synthetic studies with their manifests, for the report's tests."""

from collections import Counter
from unittest.mock import patch

import pandas as pd

from clozeit.config.schema import Settings
from clozeit.core.files import compute_digest
from clozeit.output.report.methods import build_methods
from clozeit.output.report.page import write_report
from support.shared_builds import get_or_build
from support.synthetic import make_synthetic_study

REVISION = "0123456789abcdef0123456789abcdef01234567"


def build_manifest(tables, settings=None, ranks_only=False):
    """Return the manifest of a run that produced ``tables`` with ``settings``."""
    sentences = tables["sentences"].drop_duplicates("sentence_id")
    model = {
        "revision": REVISION,
        "fingerprint": "f" * 64,
        "fallback": False,
        "kind": "masked",
        "reason": "",
        "known_answer": "",
    }
    return {
        "format_version": 1,
        "versions": {
            "clozeit": "1.2.3",
            "torch": "2.0",
            "spacy": "3.8.0",
            "spacy_model": "it_core_news_md 3.8.0",
        },
        "models": [
            {**model, "name": name, "asked": name, "asked_revision": REVISION}
            for name in tables["sentences"]["model"].unique()
        ],
        "frequency": {
            "list": "ranks.txt" if ranks_only else "wordfreq",
            "kind": "ranks" if ranks_only else "counts",
            "dictionary_size": 50_000,
            "high_rank": 10_000,
            "sha256": "a" * 64 if ranks_only else None,
        },
        "corpus": {
            "sentences": len(sentences),
            "pairs": int((sentences["order"] == "noncanonical").sum()),
            "genres": dict(Counter(sentences["genre"])),
            "model_written": 0,
            "sha256": "c" * 64,
        },
        "settings": (settings or Settings()).model_dump(mode="json"),
    }


def build_synthetic_results(*sizes, **options):
    """Return a copy of the cached tables and manifest of ``make_synthetic_study(*sizes, **options)``."""

    def build(_directory):
        tables = make_synthetic_study(*sizes, **options).build_tables()
        tables["warnings"] = pd.DataFrame({"sentence_id": [], "message": []}, dtype=str)
        return tables, build_manifest(tables, ranks_only=options.get("ranks_only", False))

    return get_or_build(f"synthetic-{compute_digest(repr((sizes, options)))}", build)


def render_methods(tables, manifest):
    """Return the Methods and their references for a page that displays all ``tables`` and no figure."""
    methods = build_methods(tables, manifest, tables, [])
    return "\n".join([*methods.paragraphs, *methods.references])


def write_page(tables, manifest, output_directory):
    """Write the report without its figures, which take seconds, and return the path of the page."""
    with patch("clozeit.output.report.page.draw_figures", return_value=[]):
        write_report(tables, manifest, output_directory)
    return output_directory / "report.html"


MARKUP_TEXT = "</script><b>=SOMMA(A1)</b> $\\frac{ 100% a_b & [x] 😀"


def build_markup_results():
    """Return a study in which every free text would be markup, a formula or math if it were not escaped."""
    genres = ("=1+1 <i>$x^$", "\\end{table}%_")
    settings = Settings(compare=genres)
    study = make_synthetic_study(dict.fromkeys(genres, 5), models=[MARKUP_TEXT])
    # The emoji is two UTF-16 code units, and precedes every target.
    prefix = MARKUP_TEXT + " <!--<script> "
    study.sentences = study.sentences.assign(
        text=prefix + study.sentences["text"],
        construction=MARKUP_TEXT,
        source=MARKUP_TEXT,
        before=MARKUP_TEXT,
    )
    study.words = study.words.assign(construction=MARKUP_TEXT)
    for frame in (study.words, study.word_forms):
        frame[["start", "end"]] += len(prefix)
    study.form_pieces["start"] += len(prefix)
    study.candidates["reason"] = MARKUP_TEXT
    tables = study.build_tables(settings)
    ids = [tables["sentences"]["sentence_id"][0], None]
    tables["warnings"] = pd.DataFrame({"sentence_id": ids, "message": MARKUP_TEXT}, dtype=str)
    tables["skipped"] = pd.DataFrame({"file": [MARKUP_TEXT], "reason": MARKUP_TEXT, "sentences": 3})
    return tables, build_manifest(tables, settings)
