"""A study's poems: which of them get a figure, and the data from which the page renders them."""

import re
import unicodedata
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from clozeit.corpus.lineation import matches_poem_name
from clozeit.output.report.downloads import build_download
from clozeit.output.report.poem_figure import MAX_POEM_LINES, draw_poems, locate_words_in_lines
from clozeit.output.report.selection import Tables
from clozeit.output.report.signature import StudyMetadata
from clozeit.schema.color_scales import ColorScale, build_color_scales
from clozeit.schema.records import UNSPECIFIED

MIN_POEM_LINES = 3  # to be drawn without being named: a couplet is seldom a whole poem
MAX_SHORT_POEM_LINES = 28  # short poems are drawn first, since each page takes about a second
# The page embeds figures in every shading for so many lines of all models. Later poems have one PDF.
MAX_EMBEDDED_LINES = 500


def build_poems(
    tables: Tables, study: StudyMetadata, displayed_ids: frozenset[str], output_directory: Path
) -> dict:
    """Write the poems' figures to ``output_directory``, and return the data of ``poems.html``.

    The data covers the poems of ``study`` that have a sentence in ``displayed_ids``. It is empty if
    ``tables`` has no verse.
    """
    if "verse_lines" not in tables:
        return {}
    settings, lines = study["settings"]["poems"], tables["verse_lines"]
    words = tables["words"][tables["words"]["line"].notna()]
    line_counts = lines.groupby("document", sort=False).agg(
        line_count=("line", "size"), last_line=("last_line", "first")
    )
    line_counts = line_counts[line_counts.index.isin(words["document"])]
    complete_poems = line_counts.index[line_counts["line_count"] == line_counts["last_line"]]
    eligible_poems = [
        name for name in complete_poems if MIN_POEM_LINES <= line_counts["line_count"][name] <= MAX_POEM_LINES
    ]
    eligible_poems.sort(key=lambda name: line_counts["line_count"][name] > MAX_SHORT_POEM_LINES)
    poems_to_draw = eligible_poems[: settings["figures"]]
    poems_to_draw += [
        name
        for name in line_counts.index
        if any(matches_poem_name(name, requested) for requested in settings["names"])
    ]
    displayed_poems = words.loc[words["sentence_id"].isin(displayed_ids), "document"].unique()
    lines = lines[lines["document"].isin([*poems_to_draw, *displayed_poems])]
    words, color_scales = locate_words_in_lines(words, lines), build_color_scales(words)

    downloads = _draw_figures(
        list(dict.fromkeys(poems_to_draw)), lines, words, color_scales, settings["shade"], output_directory
    )
    targets = words[words["sentence_id"].isin(displayed_ids)].drop_duplicates(
        ["document", "line", "line_start"]
    )
    poems = [
        poem | {"downloads": downloads.get(poem["name"], {})} for poem in _serialize_poems(lines, targets)
    ]
    poems.sort(key=lambda poem: (not poem["downloads"], poem["name"] not in complete_poems))
    complete_poem_words = words[words["document"].isin(complete_poems)]
    data = {
        "poems": poems,
        "color_scales": {key: vars(scale) | {"ranges": scale.ranges} for key, scale in color_scales.items()},
        "sentences": [] if study.get("design") else _find_hidden_sentence_ids(complete_poem_words),
    }
    return {
        "data": data,
        "color_scales": color_scales,
        "total_count": len(line_counts),
        "complete_count": len(complete_poems),
        "displayed_count": len(poems),
        "drawn_count": len(downloads),
    }


def _draw_figures(
    names: list[str],
    lines: pd.DataFrame,
    words: pd.DataFrame,
    color_scales: dict[str, ColorScale],
    configured_shade: str,
    output_directory: Path,
) -> dict[str, dict[str, list[dict]]]:
    """Write the poems ``names`` in ``configured_shade``, and return their downloads by name and shade."""
    downloads, line_count = {}, 0
    for name, stem in _build_file_stems(names).items():
        poem_words = words[words["document"] == name]
        line_count += (lines["document"] == name).sum() * poem_words["model"].nunique()
        is_embedded = line_count <= MAX_EMBEDDED_LINES
        output_directory.mkdir(parents=True, exist_ok=True)
        links_by_shade = {}
        with TemporaryDirectory(dir=output_directory) as temporary_directory:
            for shade in color_scales if is_embedded else [configured_shade]:
                pdf_path = Path(temporary_directory, f"{stem}-{shade}.pdf")
                if shade == configured_shade:
                    pdf_path = output_directory / f"{stem}.pdf"
                paths = draw_poems(
                    lines, poem_words, color_scales[shade], [pdf_path, pdf_path.with_suffix(".png")]
                )
                links_by_shade[shade] = _build_links(paths if is_embedded else [pdf_path])
        downloads[name] = links_by_shade
    return downloads


def _build_links(paths: list[Path]) -> list[dict]:
    """Return the JSON data of the downloads of ``paths``: a PDF, then a PNG for each page."""
    links = [vars(build_download(path.name, path.read_bytes())) for path in paths]
    if len(links) > 2:
        links[1:] = [link | {"label": f"PNG {number}"} for number, link in enumerate(links[1:], 1)]
    return links


def _find_hidden_sentence_ids(words: pd.DataFrame) -> list[str]:
    """Return the ids that the explorer omits by default. Pairs and one-sentence poems keep their cards."""
    ids = words.loc[words["order"] == UNSPECIFIED, ["document", "sentence_id"]].drop_duplicates()
    return ids.loc[ids.duplicated("document", keep=False), "sentence_id"].tolist()


def _build_file_stems(names: list[str]) -> dict[str, str]:
    """Return a unique, portable file stem for each of ``names``: L'INFINITO becomes l-infinito."""
    stems: dict[str, str] = {}
    for name in names:
        unaccented_name = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name)).lower()
        stem = "-".join(re.findall("[a-z0-9]+", unaccented_name))[:60] or "poem"
        candidate_stems = (stem if suffix == 1 else f"{stem}-{suffix}" for suffix in count(1))
        stems[name] = next(candidate for candidate in candidate_stems if candidate not in stems.values())
    return stems


def _serialize_poems(lines: pd.DataFrame, words: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the JSON data of each poem of ``lines`` that contains one of ``words``."""
    poems: dict[Any, dict[str, Any]] = {}
    for line in lines.itertuples():
        metadata = {"name": line.document, "credit": line.credit, "length": line.last_line}
        poem = poems.setdefault(line.document, metadata | {"lines": [], "words": []})
        poem["lines"].append([line.line, line.stanza, line.text])
    columns = ["document", "line", "line_start", "line_end", "sentence_id", "order", "target_id"]
    for name, *word in words.sort_values(["line", "line_start"])[columns].to_numpy().tolist():
        poems[name]["words"].append(word)
    return [poem for poem in poems.values() if poem["words"]]
