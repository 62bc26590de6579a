from clozeit.config.loader import load_config
from clozeit.config.schema import Settings
from clozeit.core.files import make_slug
from clozeit.planning.plan import count_shards
from support.studies import CHECKOUT


def test_small_corpus_has_one_shard():
    assert count_shards(Settings(corpus=[str(CHECKOUT / "data/corpus.csv")])) == 1


def test_large_corpus_is_split_into_shards(tmp_path):
    (tmp_path / "large.txt").write_text("Il consiglio regionale ha rinviato il voto sul bilancio.\n" * 20_000)
    assert count_shards(Settings(corpus=[str(tmp_path / "large.txt")])) > 4


def test_slugs_are_distinct_safe_file_names():
    names = [make_slug(name) for name in ("results", "a/b", "a b", "a-b", "../..", "$(è)", "{x}")]
    assert names[0] == "results"
    assert len(set(names)) == len(names)
    assert all(name.isascii() and name.replace("-", "").isalnum() for name in names)


def test_bundled_config_equals_the_defaults():
    settings = load_config([CHECKOUT / "config.yaml"]).settings
    assert settings == Settings(corpus=["data/corpus.csv"], semantic_model=settings.semantic_model)


def test_bundled_configs_share_one_semantic_model():
    expected = load_config([CHECKOUT / "config.yaml"]).settings.semantic_model
    assert expected is not None
    for path in CHECKOUT.glob("workflow/studies/*.yaml"):
        assert load_config([path]).settings.semantic_model == expected
