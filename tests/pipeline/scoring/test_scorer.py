import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cosine

from clozeit.config.schema import FrequencyConfig, ScoreWeights
from clozeit.italian.morphology.tagged_words import load_tagged_words
from clozeit.italian.morphology.word_analyses import analyze_word
from clozeit.pipeline.annotation.frequency import Frequencies, load_frequencies
from clozeit.pipeline.scoring import embedding_statistics
from clozeit.pipeline.scoring import scorer as scorer_module
from clozeit.pipeline.scoring.candidate_scores import build_target, build_weight_matrix, score_candidates
from clozeit.pipeline.scoring.chance import ChanceBaseline
from clozeit.pipeline.scoring.encoder import Encoder
from clozeit.pipeline.scoring.scorer import ALTERNATIVE_WEIGHTS, FIRST_TOKEN_REASON, Scorer
from clozeit.schema.keys import TARGET_KEY
from clozeit.schema.measures import SCORE_COMPONENTS
from clozeit.schema.records import Analysis

# A toy first layer, far from the origin as real ones are. A word's tokens are its first two letters.
EMBEDDINGS = np.random.default_rng(0).normal(3, np.arange(1, 9), size=(50, 8)).astype(np.float32)
WEIGHTS = build_weight_matrix([ScoreWeights()])


def tokenize_word(word):
    return [ord(letter) % 50 for letter in word[:2]]


@pytest.fixture(scope="module")
def default_frequencies():
    return load_frequencies(FrequencyConfig())


@pytest.fixture
def build_scorer(monkeypatch, tmp_path, default_frequencies):
    tokenizer = SimpleNamespace(encode_words=lambda words: list(map(tokenize_word, words)))
    monkeypatch.setattr(embedding_statistics, "load_tokenizer", lambda _: tokenizer)
    monkeypatch.setattr(embedding_statistics, "assert_unchanged", lambda _: None)
    monkeypatch.setattr(
        embedding_statistics, "get_or_build_artifact", lambda _, build: build(tmp_path) or tmp_path
    )
    for module in (embedding_statistics, scorer_module):
        monkeypatch.setattr(module, "load_embeddings", lambda _: EMBEDDINGS)
    checkpoint = SimpleNamespace(fingerprint="toy")
    return lambda weights=None, seed=0: Scorer(
        default_frequencies, weights or ScoreWeights(), seed, checkpoint
    )


def build_input_frames(candidates_by_target):
    """Return the words and candidates tables. The probabilities of a target's candidates halve from 0.4."""
    words, candidates = [], []
    for word, candidate_texts in candidates_by_target.items():
        key = {"sentence_id": word, "order": "unspecified", "target_id": f"{word}#1"}
        actual = next(iter(analyze_word(word)))
        analysis = {"upos": actual.upos, "lemma": actual.lemma, "feats": actual.feats, "analysed_by": "spacy"}
        words.append(
            key | analysis | {"word": word, "deprel": None, "agreement": "", "piece_ids": tokenize_word(word)}
        )
        for rank, text in enumerate(candidate_texts, 1):
            candidate = {"candidate": text, "piece_id": tokenize_word(text)[0], "is_word": text.isalpha()}
            candidates.append(key | candidate | {"candidate_rank": rank, "probability": 0.8 / 2**rank})
    return pd.DataFrame(words), pd.DataFrame(candidates)


CANDIDATES_BY_TARGET = {
    "pioggia": [",", "neve", "piogge", "di"],
    "cielo": ["mare", "Cielo"],
    "montagna": [",", "."],
    "tavolo": ["xqzvk", "kvzqx"],
    "sempre": ["spesso", "mai"],
}


def test_target_is_scored_by_its_best_candidate(build_scorer):
    words = (
        build_scorer()
        .score_predictions(*build_input_frames(CANDIDATES_BY_TARGET))
        .words.set_index("sentence_id")
    )
    assert words.best_candidate.fillna("").tolist() == ["piogge", "Cielo", "", "xqzvk", "spesso"]
    assert words.linguistic_score.tolist()[:4] == pytest.approx([0.925, 1, 0, 0])
    assert words.unjudged_parts.tolist() == [0, 0, pd.NA, 4, 0]
    assert words.loc["cielo", [*SCORE_COMPONENTS, "corrected_score"]].tolist() == [1] * 5
    assert words.loc["montagna", [*SCORE_COMPONENTS, "cosine", "chance_semantic"]].isna().all()
    assert words.loc["montagna", "weighted_score"] == 0
    assert words.loc["sempre", ["morphological", "chance_morphological"]].isna().all()


def test_hit_wins_tie_with_more_probable_candidate(build_scorer):
    scores = build_scorer(ALTERNATIVE_WEIGHTS["meaning only"]).score_predictions(
        *build_input_frames({"pioggia": ["piogge", "pioggia"]})
    )
    assert scores.candidates.linguistic_score.tolist() == [1, 1]
    assert scores.words.best_candidate.tolist() == ["pioggia"]


def test_weighted_score_counts_non_word_as_0(build_scorer):
    scores = build_scorer().score_predictions(*build_input_frames({"pioggia": [",", "pioggia", "piogge"]}))
    assert scores.words.weighted_score[0] == pytest.approx((0.2 * 1 + 0.1 * 0.925) / 0.7)
    assert scores.candidates.loc[0, [*SCORE_COMPONENTS, "linguistic_score"]].isna().all()
    assert scores.candidates.reason.tolist() == [
        "not a word",
        "same word",
        f"{FIRST_TOKEN_REASON}; same lemma; number differs",
    ]


def test_cosines_match_scipy(build_scorer, monkeypatch):
    monkeypatch.setattr(scorer_module, "_CANDIDATE_BLOCK_SIZE", 3)
    sample_vectors = np.array(
        [EMBEDDINGS[tokenize_word(word)].mean(axis=0) for word in list(load_tagged_words())[:20_000]], float
    )
    mean, deviation = sample_vectors.mean(axis=0), sample_vectors.std(axis=0)
    for row in (
        build_scorer().score_predictions(*build_input_frames(CANDIDATES_BY_TARGET)).candidates.itertuples()
    ):
        a, b = EMBEDDINGS[tokenize_word(row.sentence_id)].mean(axis=0), EMBEDDINGS[row.piece_id]
        expected = 1 - cosine(a, b), 1 - cosine((a - mean) / deviation, (b - mean) / deviation)
        assert (row.cosine, row.cosine_standardised) == pytest.approx(expected, abs=1e-5)


def test_scores_are_independent_of_row_partitioning(build_scorer):
    words, candidates = build_input_frames(CANDIDATES_BY_TARGET)
    expected, chunk_scorer = build_scorer().score_predictions(words, candidates), build_scorer()
    chunks = [
        chunk_scorer.score_predictions(
            chunk, candidates[candidates.sentence_id.isin(chunk.sentence_id)][::-1]
        )
        for chunk in (words[3:][::-1], words[:0], words[:3])
    ]
    for name, order in (("words", []), ("candidates", ["candidate_rank"]), ("by_weights", ["weights"])):
        joined = pd.concat([getattr(chunk, name) for chunk in chunks])
        tables = (
            table.sort_values(TARGET_KEY + order, ignore_index=True)
            for table in (joined, getattr(expected, name))
        )
        pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_alternative_weighting_matches_run_with_those_weights(build_scorer):
    by_weights = build_scorer().score_predictions(*build_input_frames(CANDIDATES_BY_TARGET)).by_weights
    columns = ["linguistic_score", "corrected_score"]
    for label, weights in ALTERNATIVE_WEIGHTS.items():
        rerun = build_scorer(weights).score_predictions(*build_input_frames(CANDIDATES_BY_TARGET)).words
        np.testing.assert_allclose(by_weights.loc[by_weights.weights == label, columns], rerun[columns])


def test_seed_affects_only_the_chance_level(build_scorer):
    first, second = (
        build_scorer(seed=seed).score_predictions(*build_input_frames(CANDIDATES_BY_TARGET)).words
        for seed in (0, 1)
    )
    assert first.linguistic_score.equals(second.linguistic_score)
    assert not first.chance_score.equals(second.chance_score)


@pytest.mark.parametrize("candidate_count", [1, 10])
def test_random_candidates_have_a_corrected_score_near_0(build_scorer, candidate_count):
    rng, candidates_by_target = np.random.default_rng(candidate_count), {}
    for upos in ("NOUN", "VERB", "ADJ"):
        same_upos_words = [word for word, tag in load_tagged_words().items() if tag == upos]
        for index in rng.choice(np.arange(200, 1500), 80, replace=False):
            window = same_upos_words[index - 100 : index] + same_upos_words[index + 1 : index + 100]
            candidates_by_target[same_upos_words[index]] = rng.choice(
                window, candidate_count, replace=False
            ).tolist()
    words = build_scorer().score_predictions(*build_input_frames(candidates_by_target)).words
    assert words.linguistic_score.mean() > 0.15  # so there is something to correct
    assert words.corrected_score.mean() == pytest.approx(0, abs=0.025)


def test_chance_level_matches_exhaustive_enumeration(default_frequencies):
    chance = ChanceBaseline(default_frequencies, WEIGHTS, seed=0)
    target = build_target("pioggia", Analysis("NOUN", "pioggia", "Gender=Fem|Number=Sing"))
    sample = chance.sample_words("pioggia", "NOUN", 40)
    scores = score_candidates([target] * 40, sample, WEIGHTS).scores[:, 0]
    chance_score, *chance_components = chance.compute_chance_scores([target], [3])[0]
    assert chance_score == pytest.approx(np.mean([max(subset) for subset in combinations(scores, 3)]))
    assert chance_score == pytest.approx(np.dot(chance_components, [0.15, 0.20, 0.15, 0.50]))


@pytest.mark.parametrize(("word", "upos"), [("pioggia", "NOUN"), ("sussurrava", "VERB"), ("pallida", "ADJ")])
def test_sampled_words_are_matched_to_the_target(default_frequencies, word, upos):
    sample = ChanceBaseline(default_frequencies, WEIGHTS, seed=0).sample_words(word, upos, 40)
    assert len(set(sample) - {word}) == 40
    assert {load_tagged_words()[sampled] for sampled in sample} == {upos}
    assert (
        np.abs(default_frequencies.lookup(sample).zipf - default_frequencies.lookup([word]).zipf[0]).max()
        < 0.15
    )


def test_user_list_is_sampled_where_it_has_enough_words(default_frequencies):
    nouns = sorted(word for word, tag in load_tagged_words().items() if tag == "NOUN")[:3000]
    ranks = Frequencies(
        "user_list", "ranks", {word: 7.0 * rank for rank, word in enumerate(nouns, 1)}, FrequencyConfig()
    )
    user_baseline, default_baseline = (
        ChanceBaseline(frequencies, WEIGHTS, seed=0) for frequencies in (ranks, default_frequencies)
    )
    assert set(user_baseline.sample_words(nouns[1000], "NOUN", 40)) < set(nouns[940:1061])
    for word, upos in (("scende", "VERB"), ("vetta", "NOUN")):
        assert user_baseline.sample_words(word, upos, 40) == default_baseline.sample_words(word, upos, 40)


@pytest.mark.parametrize("upos", ["PROPN", "CCONJ", "X"])
def test_small_or_empty_upos_class_has_chance_level(default_frequencies, upos):
    [chance_score] = ChanceBaseline(default_frequencies, WEIGHTS, seed=0).compute_chance_scores(
        [build_target("computer", Analysis(upos, "computer"))], [100]
    )
    assert 0 < chance_score[0] < 1


def test_candidate_equal_to_first_target_token_is_flagged(build_scorer):
    words, candidates = build_input_frames(
        {"incendio": ["incendi", "fuoco"], "neve": ["nevi"], "sera": ["sera"]}
    )
    words["piece_ids"] = [tokenize_word("incendio"), tokenize_word("neve")[:1], tokenize_word("sera")]
    scores = build_scorer().score_predictions(words, candidates)
    assert scores.candidates.first_piece.tolist() == [True, False, False, False]
    assert scores.words.first_piece.tolist() == [True, False, False]
    assert scores.words.reason[0] == "the target's own first token; same lemma; number differs"


@pytest.fixture
def constant_encoder_run(build_scorer, default_frequencies):
    """The word scores without and with an encoder whose cosines are all 1, and its batch sizes."""
    batch_sizes = []

    def embed_constant(words):
        batch_sizes.append(len(words))
        # Only the sample for the mean vector has 1,000 words, so all centered vectors are equal.
        return np.full((len(words), 2), float(len(words) != 1000))

    inputs = build_input_frames({"neve": ["pioggia"], "sera": ["tavolo"], "vento": ["mare"]})
    without_encoder = build_scorer().score_predictions(*inputs).words
    checkpoint = SimpleNamespace(fingerprint="toy")
    with_encoder = (
        Scorer(default_frequencies, ScoreWeights(), 0, checkpoint, Encoder(embed_constant))
        .score_predictions(*inputs)
        .words
    )
    return without_encoder, with_encoder, batch_sizes


def test_encoder_contributes_to_chance_level(constant_encoder_run):
    without_encoder, with_encoder, _ = constant_encoder_run
    assert with_encoder.semantic.tolist() == pytest.approx(((2 * without_encoder.semantic + 1) / 3).tolist())
    assert (with_encoder.chance_semantic > without_encoder.chance_semantic + 0.1).all()


def test_encoder_embeds_words_in_batches(constant_encoder_run):
    *_, batch_sizes = constant_encoder_run
    assert len(batch_sizes) == 3


def embed_randomly(words):
    return np.array([np.random.default_rng(zlib.crc32(word.encode())).normal(size=8) for word in words])


def test_semantic_score_without_encoder_equals_that_of_scoring_without_one():
    # Each candidate has several lemmas, and the encoder can change which one scores best.
    candidates = ["sale", "conti", "parti", "colle", "menti", "fini", "piante", "venti"]
    targets = [build_target(word, Analysis("NOUN", word)) for word in ("mare", "monte", "aria", "idea")]
    row_targets = [target for target in targets for _ in candidates]
    actual = score_candidates(row_targets, candidates * len(targets), WEIGHTS, Encoder(embed_randomly))
    expected = score_candidates(row_targets, candidates * len(targets), WEIGHTS)
    np.testing.assert_array_equal(actual.semantic_without_encoder, expected.components[:, -1])


@pytest.fixture
def score_with_encoder(build_scorer, default_frequencies):
    """A function that scores, after prefetching the named targets. It also returns the embedded words."""

    def score(*prefetched_targets):
        embedded_words, prefetched_words = [], []

        def embed_and_record(words):
            embedded_words.extend(words)
            if threading.current_thread() is not threading.main_thread():
                prefetched_words.extend(words)
            return embed_randomly(words)

        checkpoint = SimpleNamespace(fingerprint="toy")
        scorer = Scorer(default_frequencies, ScoreWeights(), 0, checkpoint, Encoder(embed_and_record))
        shards = [build_input_frames({word: CANDIDATES_BY_TARGET[word]}) for word in prefetched_targets]
        with ThreadPoolExecutor(1) as executor:
            scorer.prepare_shards(shards, executor)
        scores = scorer.score_predictions(*build_input_frames(CANDIDATES_BY_TARGET))
        return SimpleNamespace(
            words=scores.words, prefetched=sorted(prefetched_words), embedded=sorted(embedded_words)
        )

    return score


def test_prefetch_embeds_exactly_the_words_that_scoring_needs(score_with_encoder):
    assert score_with_encoder(*CANDIDATES_BY_TARGET).prefetched == score_with_encoder().embedded


def test_partial_prefetch_changes_neither_scores_nor_embedded_words(score_with_encoder):
    expected, actual = score_with_encoder(), score_with_encoder("cielo", "sempre")
    pd.testing.assert_frame_equal(actual.words, expected.words)
    assert actual.embedded == expected.embedded


def test_error_of_a_prefetched_batch_reaches_the_reader():
    def raise_memory_error(words):
        raise MemoryError

    encoder = Encoder(raise_memory_error)
    with ThreadPoolExecutor(1) as executor:
        encoder.prefetch_words(["neve"], executor)
        with pytest.raises(MemoryError):
            encoder.embed_words(["neve"])


def test_target_without_word_candidates_ranks_lowest(build_scorer):
    def score_texts(*candidates):
        return build_scorer().score_predictions(*build_input_frames({"montagna": candidates})).words.iloc[0]

    wordless, worst = score_texts(",", ".", ";"), score_texts("xqzvk", "kvzqx", "zvkxq")
    assert wordless.chance_score == worst.chance_score > 0.2
    assert wordless.corrected_score == worst.corrected_score < score_texts(",", "di", ";").corrected_score < 0


def test_related_reason_requires_exceeding_90_percent_of_random_words(build_scorer, default_frequencies):
    """Common verbs are all somewhat alike, so fixed thresholds call many of their random words related."""
    chance = ChanceBaseline(default_frequencies, WEIGHTS, seed=0)
    sample = {word: chance.sample_words(word, "VERB", 40) for word in ("mette", "rende", "tiene")}
    words, candidates = build_input_frames(sample)
    scored_candidates = build_scorer().score_predictions(words, candidates).candidates
    lower_count = (
        scored_candidates.semantic.fillna(0).groupby(scored_candidates.sentence_id).rank(method="min") - 1
    )
    is_related = scored_candidates.reason.str.contains("related|close in")
    assert is_related.any()
    assert (lower_count[is_related] >= 36).all()
    demoted = scored_candidates[
        (scored_candidates.semantic >= 0.2) & scored_candidates.reason.str.startswith("distant")
    ]
    assert len(demoted)
    assert (lower_count[demoted.index] < 36).all()
    rows = scored_candidates[["sentence_id"]].merge(words)
    assert build_scorer().score_fillers(rows, scored_candidates.candidate.tolist()).reason.tolist() == [
        reason.removeprefix(f"{FIRST_TOKEN_REASON}; ") for reason in scored_candidates.reason
    ]


def test_encoder_alone_does_not_make_words_related(build_scorer, default_frequencies):
    def embed_with_false_similarity(words):
        rows = np.random.default_rng(len(words)).normal(size=(len(words), 64))
        return np.where(np.isin(words, ["fiume", "ragazzo", "lago"])[:, None], 1.0, rows)

    encoder_scorer = Scorer(
        default_frequencies,
        ScoreWeights(),
        0,
        SimpleNamespace(fingerprint="toy"),
        Encoder(embed_with_false_similarity),
    )
    ragazzo, lago = encoder_scorer.score_predictions(
        *build_input_frames({"fiume": ["ragazzo", "lago"]})
    ).candidates.itertuples()
    assert ragazzo.semantic > 0.3
    assert ragazzo.reason == "distant meaning"
    assert "distant" not in lago.reason
