import pytest

from support.readme_checks import assert_documented
from support.studies import StudyFixture, skip_rendering
from support.tiny_models import make_bert, make_causal

TREEBANK = """# sent_id = s1
# text = La neve copre i tetti bianchi.
1\tLa\til\tDET\t_\t_\t2\tdet\t_\t_
2\tneve\tneve\tNOUN\t_\t_\t3\tnsubj\t_\t_
3\tcopre\tcoprire\tVERB\t_\t_\t0\troot\t_\t_
4\ti\til\tDET\t_\t_\t5\tdet\t_\t_
5\ttetti\ttetto\tNOUN\t_\t_\t3\tobj\t_\t_
6\tbianchi\tbianco\tADJ\t_\t_\t5\tamod\t_\tSpaceAfter=No
7\t.\t.\tPUNCT\t_\t_\t3\tpunct\t_\t_

"""
PAIR = {"id": "p1", "genre": "poetry", "noncanonical": "Dorme il gatto.", "canonical": "Il gatto dorme."}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    config = {"corpus": [{"path": "news.conllu", "genre": "news"}], "sentences": [PAIR], "shards": 2}
    config |= {"models": ["./masked", "./causal"], "links": True, "scrambled": True}
    study = StudyFixture.create(tmp_path_factory.mktemp("links") / "study", config)
    (study.directory / "news.conllu").write_text(TREEBANK)
    make_bert(study.directory / "masked")
    make_causal(study.directory / "causal")
    with skip_rendering():
        study.run_in_process()
    return study


@pytest.fixture(scope="module")
def results(study):
    return study.load_results()


def test_links_have_dependency_relation_of_each_word_pair(results):
    links = results.links
    assert set(links.model) == {"./masked"}
    assert len(links) == 4 * 5 + 2 * 2 * 2
    news = links[links.sentence_id == "s1"].dropna(subset="relation")
    assert set(zip(news.word, news.other, news.relation, strict=True)) == {
        *[("neve", "La", "det"), ("neve", "copre", "nsubj"), ("copre", "neve", "nsubj")],
        *[("copre", "tetti", "obj"), ("tetti", "copre", "obj"), ("tetti", "i", "det")],
        *[("tetti", "bianchi", "amod"), ("bianchi", "tetti", "amod")],
    }
    subjects = links[(links.word == "gatto") & (links.relation == "nsubj")]
    assert dict(zip(subjects.order, subjects.other_start, strict=True)) == {"noncanonical": 0, "canonical": 9}


def test_link_results_are_documented(study):
    assert_documented(study)


def test_support_table_has_link_means(results):
    links = results.links[results.links.sentence_id == "s1"]
    table = results.support[results.support.genre == "news"].set_index("relation")
    content = links[~links.other.isin(["La", "i"])]
    for relation, rows in {
        "related content words": content[content.relation.notna()],
        "unrelated content words": content[content.relation.isna()],
        "det": links[links.relation == "det"],
        "none": links[links.relation.isna()],
    }.items():
        expected = len(rows), rows.support_bits.mean(), (rows.support_bits - rows.edge_bits).mean()
        actual = table.loc[relation, ["links", "support_bits", "net_support_bits"]]
        assert tuple(actual) == pytest.approx(expected, abs=1e-6)


def test_causal_model_has_gain_without_links(results):
    assert results.warnings.message.str.contains("./causal is a causal model", regex=False).sum() == 1
    words = results.words[results.words.model == "./causal"].set_index("word")
    assert words.gain_bits["Dorme"] == pytest.approx(0, abs=0.001)  # the first word has no left context
    assert words.gain_bits.drop("Dorme").abs().min() > 0.001
