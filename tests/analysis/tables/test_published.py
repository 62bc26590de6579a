"""A study with exactly the slides' counts must give the slides' statistics."""

import numpy as np
import pandas as pd
import pytest

from clozeit.config.schema import Settings
from support.synthetic import build_ratio_tables, make_synthetic_study

# Sentences, word forms, masked words, hits in each order, and the sum of the scores.
SLIDE_COUNTS = {"poetry": (7, 83, 54, (7, 12), 24.78), "news": (11, 153, 86, (31, 38), 56.76)}


@pytest.fixture(scope="module")
def tables():
    template, rows = make_synthetic_study(1).words.iloc[0].to_dict(), []
    for genre, (sentences, forms, masked, hits, total) in SLIDE_COUNTS.items():
        for order, hit in zip(("noncanonical", "canonical"), hits, strict=True):
            for index in range(forms):
                is_rare = genre == "poetry" and index < 30
                target_key = {
                    "sentence_id": f"{genre}{index % sentences}",
                    "target_id": f"w{index}#1",
                    "start": index,
                }
                rows.append(
                    template
                    | target_key
                    | {"genre": genre, "order": order, "is_target": index < masked, "hit": index < hit}
                    | {"in_main_figures": index < masked}
                    | {"linguistic_score": 1.0 if index < hit else (total - hit) / (masked - hit)}
                    | {"band": "HIGH" if not is_rare else "LOW" if index < 20 else "VERY_LOW"}
                    | {"frequency_absent": is_rare and index == 29, "n_pieces": 1 + (is_rare and index >= 27)}
                )
    forms = pd.DataFrame(rows)
    token_counts = forms[["model", "sentence_id", "order", "start", "n_pieces"]]
    return build_ratio_tables(forms[forms["is_target"]], forms, token_counts, Settings())


def test_ratios_match_published_counts(tables):
    assert list(tables["masked_words"]["ratio"]) == [86 / 153, 54 / 83]
    assert list(tables["canonicity"]["ratio"]) == [31 / 38, 7 / 12]
    assert list(tables["predicted_words"]["ratio"]) == [31 / 86, 38 / 86, 7 / 54, 12 / 54]
    assert list(tables["linguistic_score"]["ratio"][::2]) == pytest.approx([56.76 / 86, 24.78 / 54])


def test_study_values_use_published_formulas(tables):
    rows_with_counts = tables["published"].dropna(subset="from_counts")
    assert len(rows_with_counts) == 31
    assert list(rows_with_counts["ours"]) == pytest.approx(list(rows_with_counts["from_counts"]))


def test_misprinted_value_has_note(tables):
    table = tables["published"]
    misprints = table[(table["printed"] - table["from_counts"]).abs() > 0.005]
    assert misprints[["figure", "genre", "printed"]].to_numpy().tolist() == [
        ["predicted_ratio", "poetry", 0.284]
    ]
    assert "35.2%" in misprints["note"].item()


def compute_study_values(study, **settings):
    table = build_ratio_tables(study.words, study.word_forms, study.form_pieces, Settings(**settings))[
        "published"
    ]
    return table.set_index(["figure", "genre"])["ours"]


@pytest.mark.parametrize(("compare", "sentences"), [(("dante", "news"), [3, 4]), (("news", "dante"), [4, 3])])
def test_compared_genres_map_to_published_genres_in_order(compare, sentences):
    values = compute_study_values(
        make_synthetic_study({}, unpaired_counts={"dante": 3, "news": 4}), compare=compare
    )
    assert list(values["sentences"]) == sentences
    assert values["hit_rate"].notna().all()
    assert values[["predicted_ratio", "canonicity_ratio"]].isna().all()


def test_order_totals_count_only_paired_targets():
    study = make_synthetic_study({"news": 6}, unpaired_counts={"news": 2})
    words = study.words
    words.loc[words["order"] == "unspecified", "hit"] = True
    unpaired = words[words["order"] == "canonical"].iloc[0].to_dict() | {
        "target_id": "non#1",
        "paired": False,
        "hit": True,
    }
    study.words = pd.concat([words, pd.DataFrame([unpaired])], ignore_index=True)
    values, paired = compute_study_values(study)[:, "news"], words[words["order"] != "unspecified"]
    assert values["paired"] == len(paired) / 2
    assert (
        values["noncanonical_hits"] + values["canonical_hits"] == values["predicted"] == paired["hit"].sum()
    )
    assert values["predicted_ratio"] == values["predicted"] / values["paired"]
    assert values["canonical_hit_rate"] == values["canonical_hits"] / values["paired"]


def test_missing_genre_gives_nan():
    values = compute_study_values(make_synthetic_study({"news": 2}))
    assert values[:, "poetry"].isna().all()
    assert np.isfinite(values["masked", "news"])
