from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from clozeit.config.loader import build_json_schema, load_config
from clozeit.config.schema import Settings
from clozeit.core.errors import ClozeitError

SHA256 = "ab" * 32
FULL_CONFIG = f"""
models:
  - a/b
  - {{name: c/d, revision: 1234e56, fallback: e/f}}
corpus:
  - data/corpus.csv
  - {{url: "https://example.org/x.conllu", sha256: {SHA256}, genre: "News ", ids: [a..b], sample: 5}}
sentences:
  - {{id: 12, genre: news, text: "Piove.", targets: [no], fields: {{item: 1}}}}
frequency: {{list: mine.txt, high_rank: 5000}}
weights: {{semantic: 1}}
shards: 3
"""


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_settings(text, overrides=None, encoding="utf-8"):
    Path("config.yaml").write_bytes(text.encode(encoding))
    return load_config([Path("config.yaml")], overrides).settings


def test_shorthands_are_expanded():
    settings = load_settings(FULL_CONFIG)
    assert [model.name for model in settings.models] == ["a/b", "c/d"]
    assert settings.models[1].fallback.name == "e/f"
    assert (settings.corpus[0].path, settings.corpus[1].genre) == ("data/corpus.csv", "News")
    assert (settings.frequency.list.path, settings.shards) == ("mine.txt", 3)


def test_numeric_revision_stays_a_string():
    assert load_settings(FULL_CONFIG.replace("1234e56", "0123456")).models[1].revision == "0123456"


def test_anchor_on_scalar_is_accepted_if_aliased():
    settings = load_settings("results_dir: &name my study\ncompare: [*name, news]")
    assert settings.compare[0] == "my study"


@pytest.mark.parametrize("text", [FULL_CONFIG, ""])
def test_sections_round_trip_through_json(text):
    settings = load_settings(text)
    for section in (settings, settings.frequency, settings.weights, *settings.models, *settings.corpus):
        assert type(section).model_validate(section.model_dump(mode="json")) == section


@pytest.mark.parametrize(
    "text",
    ["", "# nothing\n", "```yaml\nseed: 0\n```\n", "sentences:\ncorpus:\ntop_k: ~\n", "---\nweights:\n...\n"],
)
def test_keys_without_values_take_their_defaults(text):
    assert load_settings(text) == Settings()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-le", "mac_roman"])
def test_word_processor_text_is_parsed_in_any_encoding(encoding):
    settings = load_settings("results_dir: “città”\r\nweights:\r\n\tsemantic: 0,7\r\n", encoding=encoding)
    assert (settings.results_dir, settings.weights.semantic) == ("città", 0.7)


@pytest.mark.parametrize("notation", ["40.000", "40,000", "40 000", "40_000", "40k"])
def test_thousands_separator_is_not_a_decimal_point(notation):
    assert load_settings(f"frequency:\n  dictionary_size: {notation}").frequency.dictionary_size == 40_000


def test_later_layers_are_merged_into_sections():
    Path("a.yaml").write_text("top_k: 3\nweights: {lexical: 0.9, semantic: 0.1}\ncorpus: [a.csv]")
    Path("b.yaml").write_text("weights: {syntactic: 0.8}\ncorpus: [b.csv]")
    overrides = {"top_k": 5, "weights": {"semantic": "1"}, "results_dir": 2024}
    settings = load_config([Path("a.yaml"), Path("b.yaml")], overrides).settings
    assert list(settings.weights.model_dump().values()) == [0.15, 0.9, 0.8, 1.0]
    assert (settings.top_k, settings.results_dir, [entry.path for entry in settings.corpus]) == (
        5,
        "2024",
        ["b.csv"],
    )


BILLION_LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seed: 1\ntop-k: 5", r'line 2: unknown key "top-k"; did you mean top_k\?'),
        ("weigths:\n", "did you mean weights"),
        ("weights:\n  semantc: 1", "line 2.*did you mean semantic"),
        ("high_rank: 5", "belongs under frequency"),
        ("sentences:\n  - id: a\n    noncanonical: Disse: vieni qui\n", "line 3.*straight double quotes"),
        ("sentences:\n  - text: 'Tace l'anima.'\n", "line 2.*straight double quotes"),
        ('sentences:\n  - text: "Piove.\n    id: "a"\n', "line 2.*closing quote"),
        ("sentences:\n  - {id: a, text: Piove, e tace.}", '"e tace." has no value'),
        ("sentences:\n  - text: Vince il #metoo oggi", "drops.*#metoo"),
        ("sentences: []\ntop_k: 1\nsentences: []", "line 3.*twice, first at config.yaml, line 1"),
        ("top_k: 1\n---\ntop_k: 2", "second document"),
        ("top_k: ten", 'top_k is "ten", but must be a whole number'),
        ("weights: {morphological: 0, lexical: 0, syntactic: 0, semantic: 0}", "add up to 0"),
        ("weights: {semantic: inf}", "must be a number"),
        ("frequency: {dictionary_size: 5000}", "exceeds dictionary_size"),
        ("models: [a/b, {name: a/b, revision: x}]", "listed twice"),
        ("models: [./nowhere]", "neither a directory"),
        ("models: [config.yaml]", "neither a directory"),
        ("compare: [news, News]", "two different genres"),
        ("shards: 0", "neither auto nor"),
        ("set_methods: [cka_linar]", "did you mean cka_linear"),
        ("results_dir: .", "the study directory"),
        ("results_dir: .clozeit/x", "a work directory"),
        ("results_dir: config.yaml", "is a file"),
        ("corpus: [{url: 'https://example.org/a.csv'}]", "sha256"),
        ('corpus: ["data\\new.csv"]', "write / for"),
        ("top_k: !!python/object/apply:os.getcwd []", "for a command"),
        ("top_k: " + "[" * 500, "nested more than 20"),
        ("top_k: &a [*a]", "nested more than 20"),
        ("results_dir: *mine", "line 1.*straight double quotes"),
        ("corpus: [{path: a.csv, encoding: ansi}]", "not a known encoding; write utf-8, cp1252"),
        ("frequency: {list: a.csv, encoding: cp850}", "belongs under corpus or list"),
        ("poems: {figure: 2}", "unknown key .figure.; did you mean .?figures"),
        ("corpus: {path: a.xml, reorder: {pat: b.csv}}", "unknown key .pat.; did you mean .?path"),
        ("sentences:\n- genre: news\n  text: &Co chiude la sede.", "line 3: YAML drops .&Co."),
        pytest.param(BILLION_LAUGHS, "aliases .* repeat too much", id="aliases"),
    ],
)
def test_invalid_config_raises_specific_diagnostic(text, expected):
    with pytest.raises(ClozeitError, match=expected):
        load_settings(text)


def test_oversized_config_is_rejected():
    with Path("big.yaml").open("wb") as file:
        file.truncate(11_000_000)
    with pytest.raises(ClozeitError, match="limit of 10 MB"):
        load_config([Path("big.yaml")])


def test_json_schema_accepts_shorthands():
    validator = jsonschema.Draft202012Validator(build_json_schema())
    validator.validate(YAML(typ="safe").load(FULL_CONFIG.replace("1234e56", "main")))


def test_json_schema_rejects_invalid_config():
    validator = jsonschema.Draft202012Validator(build_json_schema())
    for invalid_config in ({"top-k": 5}, {"weights": {"x": 1}}, {"sentences": [{"txt": "a"}]}, {"top_k": 0}):
        assert not validator.is_valid(invalid_config)
