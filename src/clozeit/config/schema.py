"""The keys of ``config.yaml``, each with its type, default and meaning. docs/config.md is made from them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from clozeit.config.experiment import CONDITION_FACTOR, Design
from clozeit.config.human import ParticipantDataConfig
from clozeit.config.sources import CorpusEntry, FileSource
from clozeit.config.values import (
    CaseInsensitive,
    CommaSeparated,
    ConfigSection,
    Count,
    Genre,
    OneOrMore,
    Text,
    Weight,
    normalize_genre_label,
    split_labels,
)
from clozeit.core.diagnostics import Diagnostic, quote_value
from clozeit.core.messages import suggest_choice
from clozeit.schema.measures import SENTENCE_MEASURES
from clozeit.schema.set_methods import SET_SIMILARITY_METHODS

UMBERTO = "Musixmatch/umberto-commoncrawl-cased-v1"
XLMR = "FacebookAI/xlm-roberta-base"
DType = Literal["float32", "bfloat16", "float16"]


def _validate_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]*))?", device):
        raise ValueError("must be auto, cpu, mps, cuda, or one card such as cuda:1")
    return device


class ModelName(ConfigSection):
    """A model, by its name or its directory."""

    shorthand = "name"
    name: Text = Field(description="A name on huggingface.co, or the directory that holds `config.json`.")
    revision: Text | None = Field(default=None, description="A commit, tag or branch of that model.")


class ModelEntry(ModelName):
    """A masked or causal model. See docs/models.md."""

    fallback: ModelName | None = Field(
        default=None, description="Runs only if the hub refuses this model, and the results say so."
    )
    dtype: Annotated[DType, CaseInsensitive] = Field(
        default="float32", description="16 bits halve the memory, and are less exact. See docs/models.md."
    )

    def dump_identity(self) -> dict[str, Any]:
        """Return the keys that determine which files the entry resolves to."""
        return self.model_dump(exclude={"dtype"})


class FrequencyConfig(ConfigSection):
    """The frequency list and its bands."""

    shorthand = "list"
    list: Literal["wordfreq"] | FileSource = Field(
        default="wordfreq", description="`wordfreq`, or your own file of words with counts or ranks."
    )
    unit: Annotated[Literal["form", "lemma"], CaseInsensitive] | None = Field(
        default=None,
        description="What your list counts. By default `form`, or `lemma` if that heads its only words.",
    )
    dictionary_size: Count = Field(
        default=50_000, description="Words beyond this rank, or absent, are `VERY_LOW`."
    )
    high_rank: Count = Field(
        default=10_000,
        description="Words up to this rank are `HIGH`, and rarer ones in the dictionary `LOW`.",
    )

    @field_validator("list", mode="before")
    @classmethod
    def _parse_list(cls, value: Any) -> Any:
        return "wordfreq" if str(value).lower() == "wordfreq" else FileSource.model_validate(value)

    @model_validator(mode="after")
    def _validate_unit(self) -> Self:
        if self.list == "wordfreq" and self.unit == "lemma":
            raise ValueError(
                Diagnostic(
                    "unit is lemma, but wordfreq lists forms",
                    hint="name a file of lemmas under list, or remove unit: the results give each lemma's "
                    "frequency anyway, as lemma_zipf and lemma_band",
                )
            )
        return self

    @model_validator(mode="after")
    def _validate_band_order(self) -> Self:
        if self.high_rank > self.dictionary_size:
            raise ValueError(
                Diagnostic(
                    f"high_rank ({self.high_rank}) exceeds dictionary_size ({self.dictionary_size})",
                    hint="lower high_rank",
                )
            )
        return self


class ScoreWeights(ConfigSection):
    """The linguistic score's four parts. Only their proportions matter. See docs/score.md."""

    morphological: Weight = Field(default=0.15, description="The weight of shared inflection.")
    lexical: Weight = Field(default=0.20, description="The weight of a shared lemma or word family.")
    syntactic: Weight = Field(default=0.15, description="The weight of fitting the word's place.")
    semantic: Weight = Field(default=0.50, description="The weight of closeness in meaning.")

    @model_validator(mode="after")
    def _validate_sum(self) -> Self:
        if not 0 < self.morphological + self.lexical + self.syntactic + self.semantic < float("inf"):
            raise ValueError(
                Diagnostic(
                    "the weights add up to 0 or to infinity", hint="give at least one a value such as 0.5"
                )
            )
        return self


class Poems(ConfigSection):
    """The poems that are drawn. See docs/poems.md."""

    shorthand = "names"
    figures: int = Field(default=3, ge=0, le=1000, description="How many whole poems are drawn.")
    names: Annotated[list[Text], OneOrMore] = Field(default=[], description="Further poems to draw, by name.")
    shade: Annotated[Literal["surprisal", "rarity", "gain"], CaseInsensitive] = Field(
        default="surprisal", description="What the words' shades show."
    )


_DEFAULT_MODEL = ModelEntry(
    name=UMBERTO,
    revision="fe7b14808cccbbe2984b05e6fbfd71127f11008f",
    fallback=ModelName(name=XLMR, revision="e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"),
)


def _get_condition_levels(info: ValidationInfo) -> list[str]:
    """Return the levels of ``conditions`` in the corpus that ``info`` has validated so far, if any."""
    return next((list(entry.conditions) for entry in info.data.get("corpus", ()) if entry.conditions), [])


class Settings(ConfigSection):
    """A study. ``sentences`` is not here: they are read with the corpus, by the same rules."""

    models: Annotated[list[ModelEntry], OneOrMore] = Field(
        default=[_DEFAULT_MODEL], description="The models to run."
    )
    corpus: Annotated[list[CorpusEntry], OneOrMore] = Field(default=[], description="Files of sentences.")
    targets: Annotated[Literal["content", "all"], CaseInsensitive] = Field(
        default="content", description="Which words are masked, unless a sentence names its own `targets`."
    )
    marks: bool = Field(default=False, description="Whether square brackets in a sentence mark regions.")
    design: Design | None = Field(default=None, validate_default=True, description="Your own experiment.")
    analyses: FileSource | None = Field(
        default=None, description="Your corrected copy of `doubtful_words.csv`."
    )
    human: ParticipantDataConfig | None = Field(
        default=None, description="Participants' times, ratings and answers."
    )
    top_k: int = Field(default=10, ge=1, le=100, description="Candidates for each masked word.")
    frequency: FrequencyConfig = Field(
        default=FrequencyConfig(), description="The frequency list and its bands."
    )
    weights: ScoreWeights = Field(default=ScoreWeights(), description="The weights of the linguistic score.")
    semantic_model: ModelName | None = Field(
        default=None,
        description="A sentence encoder that helps to judge meaning. The shipped configs name one.",
    )
    compare: Annotated[tuple[Genre, Genre], CommaSeparated] = Field(
        default=("poetry", "news"), description="The two genres of the claims, the harder one first."
    )
    decode: Annotated[Literal["pieces", "words"], CaseInsensitive] = Field(
        default="pieces", description="Whether the model also predicts words of several subword tokens."
    )
    sentence_pll: bool = Field(
        default=False,
        validate_default=True,
        description="Add each sentence's pseudo-log-likelihood. Ratings and `conditions` always have it.",
    )
    links: bool = Field(default=False, description="Add how much each word helps each target.")
    scrambled: bool = Field(default=False, description="Add a control with the words in random order.")
    set_methods: Annotated[list[str], CommaSeparated] = Field(
        default=["mean_cosine", "max_spearman", "cka_linear"],
        description="The measures of set similarity. See docs/set-similarity.md.",
    )
    poems: Poems = Field(default=Poems(), description="Which poems are drawn. See docs/poems.md.")
    sts_vectors: str = Field(default="en_core_web_lg", description="The English vectors of `snakemake sts`.")
    device: Annotated[str, CaseInsensitive, AfterValidator(_validate_device)] = Field(
        default="auto",
        description="What runs the models: `auto`, `cpu`, `mps`, `cuda`, or one card such as `cuda:1`.",
    )
    shards: Literal["auto"] | Annotated[int, Field(ge=1)] = Field(
        default="auto", description="Prediction jobs for each model: `auto`, or 1 to 9999."
    )
    results_dir: Text = Field(
        default="results", description="A directory for the results, other than the study's."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Fixes every random draw.")

    @field_validator("models")
    @classmethod
    def _validate_models(cls, models: list[ModelEntry]) -> list[ModelEntry]:
        if not models:
            raise ValueError(
                Diagnostic("the list is empty", hint="name a model, or leave the key out for the default")
            )
        names = [model.name.rstrip("/") for model in models]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(
                    Diagnostic(
                        f"{quote_value(name)} is listed twice, and the results identify models by name",
                        hint="remove one",
                    )
                )
        return models

    @field_validator("corpus")
    @classmethod
    def _validate_condition_levels(cls, entries: list[CorpusEntry]) -> list[CorpusEntry]:
        level_lists = [list(entry.conditions) for entry in entries if entry.conditions]
        for levels in level_lists:
            if levels != level_lists[0]:
                raise ValueError(
                    Diagnostic(
                        f"conditions has the levels {quote_value(', '.join(level_lists[0]))} in one entry "
                        f"and {quote_value(', '.join(levels))} in another",
                        hint="give each entry the same levels in the same order, or run separate studies",
                    )
                )
        return entries

    @field_validator("design", mode="before")
    @classmethod
    def _add_conditions_to_design(cls, design: Any, info: ValidationInfo) -> Any:
        """Add the factor of ``conditions``, and its default measure unless the design compares regions."""
        levels = _get_condition_levels(info)
        values = {} if design is None else design
        if not levels or not isinstance(values, dict) or not isinstance(values.get("factors", {}), dict):
            return design
        factors = values.get("factors", {})
        if CONDITION_FACTOR not in map(str.casefold, factors):
            factors = {CONDITION_FACTOR: levels} | factors
        defaults = {} if design and info.data.get("marks") else {"measures": ["pll_word_l2r_bits"]}
        return defaults | values | {"factors": factors}

    @field_validator("sentence_pll")
    @classmethod
    def _enable_likelihood_for_conditions(cls, is_enabled: bool, info: ValidationInfo) -> bool:
        return is_enabled or bool(_get_condition_levels(info))

    @model_validator(mode="before")
    @classmethod
    def _enable_likelihood_for_ratings(cls, values: Any) -> Any:
        """Enable ``sentence_pll`` for ratings, which the mean surprisal of the targets follows poorly."""
        human = values.get("human") if isinstance(values, dict) else None
        has_ratings = isinstance(human, dict) and human.get("sentences")
        return values | {"sentence_pll": True} if has_ratings else values

    @model_validator(mode="after")
    def _validate_design_measures(self) -> Self:
        measures = (self.design and self.design.measures) or ()
        if not self.sentence_pll and SENTENCE_MEASURES.keys() & measures:
            raise ValueError(
                Diagnostic("design compares a likelihood of whole sentences", hint="add sentence_pll: true")
            )
        return self

    @field_validator("compare", mode="before")
    @classmethod
    def _validate_compared_genres(cls, value: Any) -> Any:
        genres = split_labels(value) if isinstance(value, str) else value
        if not isinstance(genres, list | tuple):
            return genres
        if len(genres) != 2 or normalize_genre_label(str(genres[0])) == normalize_genre_label(str(genres[1])):
            raise ValueError(Diagnostic("name two different genres, as in [poetry, news]"))
        return genres

    @field_validator("set_methods")
    @classmethod
    def _validate_set_methods(cls, methods: list[str]) -> list[str]:
        for method in methods:
            if method not in SET_SIMILARITY_METHODS:
                raise ValueError(
                    Diagnostic(
                        f"{quote_value(method)} is not a known method",
                        hint=suggest_choice(method, list(SET_SIMILARITY_METHODS)),
                    )
                )
        return list(dict.fromkeys(methods))

    @field_validator("shards", mode="before")
    @classmethod
    def _validate_shards(cls, value: Any) -> Any:
        if not re.fullmatch(r"auto|0*[1-9][0-9]{0,3}", str(value).lower()):
            raise ValueError(
                Diagnostic(f"{quote_value(value)} is neither auto nor a whole number from 1 to 9999")
            )
        return str(value).lower()
