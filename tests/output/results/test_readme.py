import csv
import re

import pytest

from clozeit.output.results.readme import render_study_readme
from support.readme_checks import assert_readme_describes_files, parse_column_descriptions, parse_readme
from support.studies import StudyFixture

WORD_COLUMNS = ["model", "sentence_id", "hit", "band"]
MANIFEST = {
    "settings": {"top_k": 7, "human": None},
    "frequency": {"high_rank": 2000, "dictionary_size": 9000},
}


@pytest.fixture
def render_readme(tmp_path):
    def render_readme(tables, empty=(), **manifest_overrides):
        files = {}
        for number, (name, columns) in enumerate(
            {"words.csv": WORD_COLUMNS, "report.html": ["x"], **tables}.items()
        ):
            files[name] = (tmp_path / str(number)).with_suffix(re.search(r"\.\w+$", name)[0])
            with files[name].open("w", encoding="utf-8-sig", newline="") as file:
                csv.writer(file).writerows([columns] if name in empty else [columns, columns])
        return render_study_readme(files, MANIFEST | manifest_overrides)

    return render_readme


def list_featured_files(text):
    return list(parse_column_descriptions(text.partition("## Start here")[2].partition("\n## ")[0]))


def test_readme_lists_only_the_files_of_the_study(render_readme):
    text = render_readme({"tables/claims.csv": ["model", "verdict"]})
    meanings = parse_readme(text)
    assert set(meanings) == {"report.html", "words.csv", "tables/claims.csv", "manifest.json"}


def test_readme_lists_only_the_columns_of_the_study(render_readme):
    meanings = parse_readme(render_readme({"tables/claims.csv": ["model", "verdict"]}))
    assert list(meanings["words.csv"]) == WORD_COLUMNS
    assert list(meanings["tables/claims.csv"]) == [
        "model",
        "verdict",
    ]


def test_meanings_quote_the_settings_of_the_study(render_readme):
    meanings = parse_readme(render_readme({}))
    assert "its 7 likeliest" in meanings["words.csv"]["hit"]
    assert "rank 2,000" in meanings["words.csv"]["band"]


def test_readme_has_no_markup_of_the_manual(render_readme):
    text = render_readme({"tables/claims.csv": ["model", "verdict"]})
    assert not re.search(r"\]\(|[{}]|It comes with", text)


def test_featured_files_exclude_empty_tables(render_readme):
    claims = {"tables/claims.csv": ["claim"], "tables/dictionary.csv": ["total"]}
    assert list_featured_files(render_readme(claims)) == ["report.html", "tables/claims.csv", "words.csv"]
    design = claims | {"tables/contrasts.csv": ["term"], "figures/poems/a.pdf": ["x"], "links.csv": ["other"]}
    expected = ["report.html", "tables/contrasts.csv", "figures/poems/*", "words.csv", "links.csv"]
    assert list_featured_files(render_readme(design, empty=["tables/claims.csv"])) == expected


def test_column_meaning_is_specific_to_its_file(render_readme):
    names = ("masked_words", "predicted_words", "by_band")
    meanings = parse_readme(render_readme({f"tables/{name}.csv": ["ratio"] for name in names}))
    masked, predicted, by_band = (meanings[f"tables/{name}.csv"]["ratio"] for name in names)
    assert "over the word forms" in masked
    assert "that the model predicted" in predicted == by_band


def test_user_columns_are_described_by_role(render_readme):
    design = {"factors": [{"name": "Word", "levels": ["frequent", "rare"]}]}
    settings = {"top_k": 7, "human": {"sentences": {"measures": ["voto"]}, "answers": []}}
    tables = {"sentences.csv": ["voto", "ratio", "own_word"], "human_sentences.csv": ["voto", "own_voto"]}
    meanings = parse_readme(render_readme(tables, design=design, settings=settings))
    assert "baseline `frequent` is set against `rare`" in meanings["sentences.csv"].pop("own_word")
    assert "participants' data" in meanings["human_sentences.csv"].pop("voto")
    assert {*meanings["sentences.csv"].values(), *meanings["human_sentences.csv"].values()} == {
        "Your own, as you wrote it."
    }


@pytest.mark.parametrize(
    ("user_text", "expected"),
    [
        ("a|b", r"“a\|b”"),
        ("<b>&", "“&lt;b&gt;&amp;”"),
        ("[a](b) `c`", r"“\[a\](b) \`c\`”"),
        ("a\n# b", "“a # b”"),
        ("{top_k}", "“{top\\_k}”"),
        ("unità n. 2", "`unità n. 2`"),
    ],
)
def test_user_text_is_escaped(render_readme, user_text, expected):
    design = {"factors": [{"name": user_text, "levels": [user_text, "b"]}]}
    text = render_readme({"sentences.csv": [user_text]}, design=design)
    assert (
        f"\n| {expected} | A factor of your design. Its baseline {expected} is set against `b`. |\n" in text
    )


@pytest.fixture(scope="module")
def published_lists(tmp_path_factory):
    """The directory of the ``lists`` target, and the output of two runs over a user's README there."""
    pair = {"noncanonical": "Dorme il gatto.", "canonical": "Il gatto dorme."}
    study = StudyFixture.create(
        tmp_path_factory.mktemp("lists") / "study", {"corpus": [], "sentences": [pair]}
    )
    directory = study.directory / "results/lists"
    directory.mkdir(parents=True)
    (directory / "README.md").write_text("My notes.")
    return directory, [study.run_in_process("corpus", "sentence_lists", "publish-lists") for _ in range(2)]


def test_auxiliary_target_backs_up_a_user_readme_once(published_lists):
    directory, (first_output, second_output) = published_lists
    assert "README.yours-1.md" in first_output
    assert "yours" not in second_output
    assert (directory / "README.yours-1.md").read_text() == "My notes."


def test_auxiliary_readme_explains_its_directory(published_lists):
    directory, _ = published_lists
    files = {file.name: file for file in directory.glob("list-*")}
    assert_readme_describes_files((directory / "README.md").read_text("utf-8"), files, subdirectory="lists")
