"""The data that the figures plot, and the files that they are written to."""

from dataclasses import asdict
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

from clozeit.analysis.tables.experiment import build_conditions_table, build_contrasts_table
from clozeit.analysis.tables.items import build_item_tables
from clozeit.config.schema import Settings
from clozeit.output.report import design_figure, figures
from clozeit.output.report.canvas import apply_figure_style
from clozeit.output.report.latex import render_latex
from clozeit.output.report.page import write_report
from clozeit.output.report.table_views import build_table_views
from clozeit.output.report.terminal_summary import render_terminal_summary
from clozeit.schema.contrasts import Factor
from support.designs import NOUN_FACTOR, STRUCTURE_FACTOR, simulate_observations
from support.report_studies import build_manifest, build_synthetic_results
from support.studies import patch_figures
from support.synthetic import make_synthetic_study

DRAW_FUNCTIONS = [
    figures.draw_decomposition,
    figures.draw_hit_rates,
    figures.draw_order_change,
    figures.draw_surprisal_frequency,
    figures.draw_components_against_chance,
    figures.draw_model_comparison,
]


def build_study():
    return build_synthetic_results({"poetry": 24, "news": 5}, ["test/a", "test/b"])


@pytest.fixture
def study():
    return build_study()


def draw_figure(draw_function, study):
    with apply_figure_style():
        return draw_function(figures.FigureData(*study))


def extract_text(drawing):
    return " ".join(text.get_text() for text in drawing.canvas.figure.findobj(Text))


def select_noncanonical(words, genre, model="test/b"):
    return words[(words["model"] == model) & (words["genre"] == genre) & (words["order"] == "noncanonical")]


@pytest.mark.parametrize("draw_function", DRAW_FUNCTIONS)
def test_every_figure_names_its_models(study, draw_function):
    text = extract_text(draw_figure(draw_function, study))
    assert "test/a" in text
    assert "test/b" in text


def test_hit_rate_figure_matches_table(study):
    axes = draw_figure(figures.draw_hit_rates, study).canvas.figure.axes[2]
    genres = [label.get_text() for label in axes.get_yticklabels()]
    assert axes.lines[0].get_xdata() == pytest.approx(
        [select_noncanonical(study[0]["words"], genre)["hit"].mean() for genre in genres]
    )
    rows = study[0]["predicted_words"].query("model == 'test/b' and order == 'canonical'").set_index("genre")
    bars = np.array(axes.collections[1].get_segments())[:, :, 0]
    assert bars == pytest.approx(rows.loc[genres, ["ci_low", "ci_high"]].to_numpy())


def test_panel_labels_are_inside_figure(study):
    figure = draw_figure(figures.draw_hit_rates, study).canvas.figure
    assert all(figure.bbox.contains(*corner) for corner in figure.axes[0].get_tightbbox().corners())


def draw_design(factors, items):
    study = build_study()
    rows = simulate_observations(factors, items).assign(model="test/a", n_pieces=1.0)
    tables = {
        "observations": rows,
        "conditions": build_conditions_table(rows, factors, ["surprisal_bits"])[::-1],
    }
    tables |= build_item_tables(rows, factors, build_contrasts_table(rows, factors, ["surprisal_bits"]))
    design = {"design": {"factors": list(map(asdict, factors))}}
    with apply_figure_style():
        return rows, design_figure.draw_conditions(study[0] | tables, study[1] | design)


@pytest.fixture(scope="module")
def crossed_design():
    """The surprisal by item and condition in a 2x2 design, and its figure."""
    rows, drawing = draw_design([STRUCTURE_FACTOR, NOUN_FACTOR], 5)
    return rows.pivot(index="item", columns=["structure", "noun"], values="surprisal_bits"), drawing


def test_condition_panel_plots_values_at_their_levels(crossed_design):
    bits, drawing = crossed_design
    cells, _ = drawing.canvas.figure.axes
    names = [tuple(label.get_text().split("\n")) for label in cells.get_yticklabels()]
    assert names == list(bits.columns)
    assert cells.lines[0].get_xdata() == pytest.approx(bits.to_numpy().T.ravel())
    assert cells.lines[1].get_xdata() == pytest.approx(bits.mean().to_numpy())


def test_effect_panel_plots_item_effects_with_their_mean(crossed_design):
    bits, drawing = crossed_design
    _, effects = drawing.canvas.figure.axes
    order = (bits["OVS"] - bits["SVO"]).mean(axis=1).to_numpy()
    assert effects.get_yticklabels()[0].get_text() == "OVS − SVO"
    assert effects.lines[0].get_xdata()[:5] == pytest.approx(order)
    assert effects.lines[1].get_xdata()[0] == pytest.approx(order.mean())


def test_within_item_caption_mentions_pairing(crossed_design):
    _, drawing = crossed_design
    assert "compares each item with itself" in drawing.caption


@pytest.fixture(scope="module")
def between_item_design():
    """The long level names of a between-item factor, and its figure."""
    levels = tuple(
        f"object relative with {kind} head and a postverbal subject" for kind in ("animate", "inert")
    )
    _, drawing = draw_design([Factor("clause", levels, False)], 8)
    return levels, drawing


def test_long_level_names_are_drawn_in_full(between_item_design):
    levels, drawing = between_item_design
    figure = drawing.canvas.figure
    assert tuple(label.get_text().replace("\n", " ") for label in figure.axes[0].get_yticklabels()) == levels
    assert all(figure.bbox.contains(*corner) for corner in figure.axes[0].get_tightbbox().corners())


def test_between_item_caption_does_not_mention_pairing(between_item_design):
    _, drawing = between_item_design
    assert "itself" not in drawing.caption
    assert "compares groups of items" in drawing.caption


def test_pair_dot_is_noncanonical_minus_canonical(study):
    dots = draw_figure(figures.draw_order_change, study).canvas.figure.axes[0].lines[0]
    means = study[0]["sentences"].query("model == 'test/a' and genre == 'poetry'")
    means = means.pivot(index="sentence_id", columns="order", values="surprisal_bits")
    in_first_row = dots.get_xdata()[dots.get_ydata() < 0.5]
    assert sorted(in_first_row) == pytest.approx(sorted(means["noncanonical"] - means["canonical"]))


def test_frequency_axis_is_zipf(study):
    hits = select_noncanonical(study[0]["words"], "news", "test/a").query("hit")
    dots = draw_figure(figures.draw_surprisal_frequency, study).canvas.figure.axes[1].lines[1]
    assert dots.get_xydata() == pytest.approx(hits[["zipf", "surprisal_bits"]].to_numpy(float))


def test_frequency_axis_is_log_rank_for_rank_list():
    by_rank = draw_figure(figures.draw_surprisal_frequency, build_synthetic_results(ranks_only=True))
    assert "rank" in extract_text(by_rank)
    assert "Zipf" not in extract_text(by_rank)


def test_undefined_score_component_counts_as_zero(study):
    tables, study_manifest = study
    words = tables["words"].assign(semantic=lambda words: words["semantic"].mask(words.index % 2 == 0))
    misses = select_noncanonical(words, "news").query("not hit").dropna(subset="chance_semantic")
    model, chance = (
        draw_figure(figures.draw_components_against_chance, (tables | {"words": words}, study_manifest))
        .canvas.figure.axes[3]
        .lines
    )
    assert model.get_xdata()[3] == pytest.approx(misses["semantic"].sum() / len(misses))
    assert chance.get_xdata()[3] == pytest.approx(misses["chance_semantic"].mean())


def test_figure_note_reports_sampled_dots(study, monkeypatch):
    monkeypatch.setattr(figures, "MAX_DOTS", 10)
    drawing = draw_figure(figures.draw_surprisal_frequency, study)
    assert "a random 10 words" in extract_text(drawing)
    assert "a random 10 words" in drawing.canvas.note
    assert sum(len(line.get_xdata()) for line in drawing.canvas.figure.axes[0].lines[:2]) == 10


def test_figure_note_reports_omitted_genres():
    many_genre_study = build_synthetic_results({f"genre {number}": 1 for number in range(14)})
    assert "Only 12 of the 14 genres" in extract_text(draw_figure(figures.draw_hit_rates, many_genre_study))


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """The files of two runs on one study, and matplotlib's settings before and after them."""
    rc_before = repr(matplotlib.rcParams)
    study, outputs = build_synthetic_results({}, unpaired_counts={"prose": 2}), []
    for name in ("first", "second"):
        output_directory = tmp_path_factory.mktemp(name)
        with patch_figures(draw_figures=True):
            write_report(*study, output_directory)
        outputs.append({path.name: path.read_bytes() for path in output_directory.rglob("*.*")})
    return SimpleNamespace(outputs=outputs, rc_before=rc_before, rc_after=repr(matplotlib.rcParams))


def test_single_genre_study_omits_comparison_figures(two_runs):
    stems = ["account", "surprisal_frequency", "parts_chance"]
    expected = {"report.html", *(f"{stem}.{extension}" for stem in stems for extension in ("pdf", "png"))}
    assert {name for name in two_runs.outputs[0] if not name.endswith(".tex")} == expected


def test_report_files_are_reproducible(two_runs):
    first, second = two_runs.outputs
    assert first == second
    assert b"CreationDate" not in first["parts_chance.pdf"]


def test_report_restores_matplotlib_settings(two_runs):
    assert two_runs.rc_after == two_runs.rc_before


def test_study_without_targets_has_report_without_figures(tmp_path):
    study = make_synthetic_study(1)
    study.words = study.words[:0]
    study.candidates = study.candidates[:0]
    study.by_weights = study.by_weights[:0]
    study.word_forms["is_target"] = False
    tables = study.build_tables()
    write_report(tables, build_manifest(tables), tmp_path)
    assert "lacks the targets to compare" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "nan" not in render_terminal_summary(tables, build_manifest(tables))
    assert [path.name for path in tmp_path.rglob("*.*") if path.suffix != ".tex"] == ["report.html"]


def test_masked_function_words_are_excluded_from_main_statistics():
    synthetic_study, settings = make_synthetic_study(), Settings(targets="all")
    is_frequent = synthetic_study.words["band"] == "HIGH"
    synthetic_study.words["word_class"] = is_frequent.map({True: "function", False: "content"})
    synthetic_study.words["in_main_figures"] = ~is_frequent
    synthetic_study.words["surprisal_bits"] += 100 * (
        is_frequent & (synthetic_study.words["order"] == "noncanonical")
    )
    tables = synthetic_study.build_tables(settings)
    study_manifest = build_manifest(tables, settings)
    study_manifest["corpus"]["has_extra_targets"] = True
    drawing = draw_figure(figures.draw_order_change, (tables, study_manifest))
    dots, means = drawing.canvas.figure.axes[0].lines[:2]
    assert max(*dots.get_xdata(), *means.get_xdata()) < 20
    assert "Only content words count" in extract_text(drawing)
    assert list(tables["frequency_baseline"]["masked"]) == list(tables["frequency_explains"]["masked"])
    views = build_table_views("regression", tables["regression"], study_manifest)
    assert "Only content words count" in render_latex("regression", views, study_manifest)


def test_order_effect_panels_plot_subset_means(study):
    tables, study_manifest = study
    words = tables["words"].query("model == 'test/a' and genre == 'poetry' and paired")
    bits = words.pivot(index=["sentence_id", "target_id"], columns="order", values="surprisal_bits")
    paired_rows = words.query("order == 'canonical'").join(
        (bits["noncanonical"] - bits["canonical"]).rename("change"), on=["sentence_id", "target_id"]
    )
    kinds, constructions = draw_figure(
        figures.draw_order_effects, (tables, study_manifest)
    ).canvas.figure.axes[:2]
    subsets = [
        paired_rows,
        paired_rows.query("not pieces_differ"),
        paired_rows.query("moved"),
        paired_rows.query("not moved"),
    ]
    assert kinds.lines[0].get_xdata() == pytest.approx([subset["change"].mean() for subset in subsets])
    names = [label.get_text().replace("\n", " ") for label in constructions.get_yticklabels()]
    expected = [
        paired_rows["change"][paired_rows["construction"].str.contains(name)].mean() for name in names
    ]
    assert names
    assert constructions.lines[0].get_xdata() == pytest.approx(expected)


def test_order_effect_figure_is_omitted_without_intervals():
    assert figures.draw_order_effects(figures.FigureData(*build_synthetic_results(3))) is None


def test_order_effect_panels_share_x_axis(study):
    tables, study_manifest = study
    effects = tables["order_effects"]
    effects.loc[effects["model"] == "test/b", ["estimate", "ci_low", "ci_high"]] += 50
    drawing = draw_figure(figures.draw_order_effects, (tables, study_manifest))
    ((low, high),) = {axes.get_xlim() for axes in drawing.canvas.figure.axes}
    assert low < 0
    assert high > 50


def test_order_effect_caption_mentions_constructions_only_if_drawn(study):
    tables, study_manifest = study
    assert "construction" in draw_figure(figures.draw_order_effects, (tables, study_manifest)).caption
    tables["constructions"] = tables["constructions"][:0]
    assert "construction" not in draw_figure(figures.draw_order_effects, (tables, study_manifest)).caption


def test_decomposition_bars_are_cumulative(study):
    axes = draw_figure(figures.draw_decomposition, study).canvas.figure.axes[3]
    bars, intervals = (np.array(lines.get_segments())[:, :, 0] for lines in axes.collections[:2])
    means = select_noncanonical(study[0]["words"], "news")[
        ["frequency_surprisal_bits", "prior_bits", "surprisal_bits"]
    ].mean()
    rarity, prior, surprisal = means
    assert bars == pytest.approx(np.array([[0, rarity], [rarity, prior], [prior, surprisal], [0, surprisal]]))
    row = study[0]["account"].query("model == 'test/b' and genre == 'news'").iloc[0]
    assert intervals[2] == pytest.approx([prior - row["gain_bits_ci_low"], prior - row["gain_bits_ci_high"]])


def test_decomposition_has_no_vocabulary_bar_for_rank_list():
    by_rank = extract_text(draw_figure(figures.draw_decomposition, build_synthetic_results(ranks_only=True)))
    assert "tokenization" in by_rank
    assert "vocabulary" not in by_rank
