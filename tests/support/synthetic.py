"""Synthetic result frames that are mutually consistent, for testing the stages after prediction."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clozeit.analysis.tables import descriptive, inferential
from clozeit.config.schema import Settings
from clozeit.pipeline.decomposition import decompose_surprisal
from clozeit.shipped import shipped

SCORE_COMPONENTS = ["morphological", "lexical", "syntactic", "semantic"]
WEIGHTS = {"equal": [0.25] * 4, "no semantic": [0.3, 0.4, 0.3, 0.0]}
FUNCTION_WORDS = ["di", "e", "che", "il", "la", "a", "in", "non", "un", "per"]
SYLLABLES = ["ba", "ce", "do", "fu", "gi", "la", "me", "no", "pi", "ro", "sa", "tà", "ve"]
CONSTRUCTIONS = ["", "postverbal subject", "fronted object", "fronted object; postverbal subject"]
KEY = ["model", "sentence_id", "order", "target_id"]


@dataclass
class SyntheticStudy:
    words: pd.DataFrame
    candidates: pd.DataFrame
    sentences: pd.DataFrame
    word_forms: pd.DataFrame
    form_pieces: pd.DataFrame
    by_weights: pd.DataFrame
    scrambled_words: pd.DataFrame | None
    frequent_words: list[str]

    def build_tables(self, settings=None):
        """Return the published frames with every ratio and statistics table, by file stem."""
        return {
            **{name: getattr(self, name) for name in ("words", "candidates", "sentences", "word_forms")},
            **build_ratio_tables(self.words, self.word_forms, self.form_pieces, settings),
            **build_statistics_tables(
                self.words, self.by_weights, self.scrambled_words, self.frequent_words, settings
            ),
        }


def build_ratio_tables(words, forms, form_pieces, settings=None):
    settings, published_values = settings or Settings(), pd.read_csv(shipped("data/published.csv"))
    return descriptive.build_descriptive_tables(words, forms, form_pieces, published_values, settings.compare)


def build_statistics_tables(words, by_weights, scrambled, frequent_words, settings=None):
    return inferential.build_inferential_tables(
        words, by_weights, scrambled, frequent_words, settings or Settings()
    )


def _make_pseudoword(number):
    letters = ""
    while number:
        number, digit = divmod(number, len(SYLLABLES))
        letters += SYLLABLES[digit]
    return letters


def _generate_forms(rng, pair_counts, unpaired_counts, scrambled):
    """Return every word form of every order, with its offsets, and the texts."""
    forms, texts = [], []
    for genre in {**pair_counts, **unpaired_counts}:
        for number in range(pair_counts.get(genre, 0) + unpaired_counts.get(genre, 0)):
            is_pair = number < pair_counts.get(genre, 0)
            orders = ["noncanonical", "canonical"] if is_pair else ["unspecified"]
            mean_log_rank = 3.9 if genre == "poetry" else 3.3
            ranks = (10 ** rng.normal(mean_log_rank, 0.8, rng.integers(3, 11))).astype(int) + 20
            if rng.random() < 0.15:
                ranks[1] = ranks[0]
            ranks = [*ranks.tolist(), *rng.integers(1, 11, rng.integers(2, 6)).tolist()]
            construction = CONSTRUCTIONS[rng.integers(is_pair, 4)]
            for order in orders + ["scrambled"] * scrambled:
                sentence, text, previous_words = (f"{genre}-{number + 1}", genre, order), "", []
                for rank in rng.permutation(ranks).tolist():
                    word = FUNCTION_WORDS[rank - 1] if rank <= 10 else _make_pseudoword(rank)
                    previous_words.append(word)
                    surface_form, start = word if text else word.capitalize(), len(text)
                    word_fields = (
                        surface_form,
                        start,
                        start + len(word),
                        rank,
                        f"{word}#{previous_words.count(word)}",
                    )
                    forms.append((*sentence, *word_fields, is_pair, ranks.count(rank) > 1, construction))
                    text += surface_form + " "
                texts.append((*sentence, text[:-1] + ".", "", "", construction, "model-written", len(ranks)))
    columns = ["sentence_id", "genre", "order"]
    word_columns = ["word", "start", "end", "rank", "target_id", "paired", "repeated", "construction"]
    sentence_columns = ["text", "before", "after", "construction", "source", "word_forms"]
    return pd.DataFrame(forms, columns=columns + word_columns), pd.DataFrame(
        texts, columns=columns + sentence_columns
    )


def _annotate_forms(forms, ranks_only):
    rank = forms.pop("rank")
    is_absent = rank > 300_000
    log_rank = np.log10(rank.clip(upper=300_001))
    zipf = (7.7 - 1.15 * log_rank) * (np.nan if ranks_only else 1)
    return forms.assign(
        upos=np.where(rank <= 10, "ADP", np.array(["NOUN", "VERB", "ADJ", "ADV"])[rank % 4]),
        lemma=forms["word"].str.lower(),
        is_target=rank > 10,
        in_main_figures=rank > 10,
        word_class=np.where(rank > 10, "content", "function"),
        document_cluster="model-written",
        word_forms=forms.groupby(["sentence_id", "order"])["word"].transform("size"),
        elided=False,
        frequency_rank=rank.astype("Int64").mask(is_absent),
        zipf=zipf.mask(is_absent),
        band=np.select([rank <= 10_000, rank <= 50_000], ["HIGH", "LOW"], "VERY_LOW"),
        lemma_zipf=(zipf + (rank % 5) / 4).mask(is_absent),
        lemma_band=np.select([rank <= 20_000, rank <= 100_000], ["HIGH", "LOW"], "VERY_LOW"),
        length=forms["word"].str.len(),
        doubtful=rank % 7 == 0,
        frequency_absent=is_absent,
        frequency_surprisal_bits=(9 - zipf) * np.log2(10) + is_absent,
        log_rank=log_rank,
        n_pieces=1 + (rank > 8_000) + (rank > 60_000) + ((forms["start"] == 0) & (rank % 3 == 2)),
    )


def _compute_score(frame, weights):
    """Return the weighted mean of the score components, omitting a missing morphological score."""
    weights = np.array(weights)
    total_weight = 1 - weights[0] * frame["morphological"].isna()
    return frame[SCORE_COMPONENTS].fillna(0).to_numpy() @ weights / total_weight


def _simulate_predictions(rng, words, top_k):
    """Return one model's words and candidates."""
    word_count, is_poetry = len(words), words["genre"] == "poetry"
    sentence_codes, sentence_ids = pd.factorize(words["sentence_id"])
    target_codes, target_keys = pd.factorize(words["sentence_id"] + words["target_id"])
    order_penalty = words["order"].map({"noncanonical": 1.0, "scrambled": 4.0}).fillna(0)
    mean = 2.2 * words["log_rank"] - 2 + 2 * words["n_pieces"] + order_penalty * np.where(is_poetry, 1.5, 0.2)
    multiplier = (
        rng.gamma(6, 1 / 6, len(target_keys))[target_codes]
        * rng.gamma(30, 1 / 30, len(sentence_ids))[sentence_codes]
    )
    surprisal = mean * multiplier * rng.gamma(60, 1 / 60, word_count)
    rank = np.ceil(2 ** (surprisal * 0.5).clip(upper=16)).astype("Int64").where(words["n_pieces"] == 1)
    words = words.assign(
        pieces="▁" + words["word"],
        pieces_differ=words.groupby(["sentence_id", "target_id"])["n_pieces"].transform("nunique") > 1,
        target_rank=rank,
        hit=(rank <= top_k).fillna(False).astype(bool),
        surprisal_bits=surprisal,
        entropy_bits=surprisal / 2,
        subword_surprisal_bits=surprisal + 0.1,
        kind="masked",
        sentence_surprisal_bits=np.nan,
        context_bits=words["frequency_surprisal_bits"] - surprisal,
    )
    repeated_words = words.loc[words.index.repeat(top_k), [*KEY, "word", "upos", "target_rank"]]
    candidate_rank, candidate_count = np.tile(np.arange(1, top_k + 1), word_count), word_count * top_k
    is_correct = (repeated_words["target_rank"] == candidate_rank).fillna(False).to_numpy(bool)
    is_word = is_correct | (
        (rng.random(candidate_count) < 0.8) & np.repeat(rng.random(word_count) > 0.03, top_k)
    )
    token_id = rng.integers(20, 2000, candidate_count)
    spellings = np.array([_make_pseudoword(number) + "n" for number in range(2000)])[token_id]
    candidate = pd.Series(
        np.where(is_correct, repeated_words["word"], np.where(is_word, spellings, ",")), dtype=str
    )
    candidates = repeated_words[KEY].reset_index(drop=True)
    candidates = candidates.assign(
        candidate_rank=candidate_rank,
        candidate=candidate,
        piece=candidate.mask(is_word, "▁" + candidate),
        piece_id=token_id,
        probability=0.3 * 0.6 ** (candidate_rank - 1),
        is_word=is_word,
    )
    for name, (a, b) in zip(
        ["cosine", *SCORE_COMPONENTS], [(4, 5), (3, 3), (1, 20), (4, 2), (1, 5)], strict=True
    ):
        candidates[name] = np.where(
            is_correct, 1.0, np.where(is_word, rng.beta(a, b, candidate_count), np.nan)
        )
    candidates.insert(11, "cosine_standardised", (candidates["cosine"] - 0.4) / 0.6)
    candidates["morphological"] = candidates["morphological"].mask(
        (repeated_words["upos"] == "ADV").to_numpy()
    )
    candidates["semantic"] = candidates["semantic"].mask(~is_correct & (rng.random(candidate_count) < 0.3))
    score = (
        _compute_score(candidates, [0.15, 0.2, 0.15, 0.5]).clip(upper=1).mask(is_correct, 1.0).where(is_word)
    )
    reason = np.where(is_correct, "the word itself", np.where(is_word, "same part of speech", "not a word"))
    candidates = candidates.assign(linguistic_score=score, reason=reason)
    scores = score.fillna(-1).to_numpy().reshape(word_count, top_k)
    best = candidates.iloc[np.arange(word_count) * top_k + scores.argmax(axis=1)].reset_index(drop=True)
    chance = rng.beta(12, 20, word_count)
    probability = 0.6 ** np.arange(top_k)
    applies = dict.fromkeys(SCORE_COMPONENTS, best["is_word"]) | {
        "morphological": best["morphological"].notna()
    }
    words = words.assign(
        best_candidate=best["candidate"].where(best["is_word"]),
        **{name: best[name] for name in ["cosine", "cosine_standardised", *SCORE_COMPONENTS]},
        linguistic_score=best["linguistic_score"].fillna(0),
        reason=best["reason"],
        first_piece=(words["n_pieces"] > 1) & best["is_word"] & (best["piece_id"] % 4 == 0),
        unjudged_parts=(best["semantic"].isna() & best["is_word"]).astype(int),
        weighted_score=scores.clip(0) @ probability / probability.sum(),
        chance_score=chance,
        corrected_score=(best["linguistic_score"].fillna(0) - chance) / (1 - chance),
        **{
            f"chance_{component}": np.where(applies[component], rng.beta(3, 6, word_count), np.nan)
            for component in SCORE_COMPONENTS
        },
    )
    prior = 3.5 * words["log_rank"] + 2 * words["n_pieces"] + words["length"] % 3
    return decompose_surprisal(words.assign(prior_bits=prior)), candidates


def _apply_weights(words, label):
    score = _compute_score(words, WEIGHTS[label])
    corrected = (score - words["chance_score"]) / (1 - words["chance_score"])
    return words[KEY].assign(weights=label, linguistic_score=score, corrected_score=corrected)


def make_synthetic_study(
    pairs_per_genre=None,
    models=("test/model",),
    seed=0,
    *,
    unpaired_counts=None,
    top_k=10,
    scrambled=False,
    ranks_only=False,
    whole_words=False,
):
    """Return a study with ``pairs_per_genre`` pairs (a number or a dict; by default 7 poetry and 11 news).

    ``unpaired_counts`` adds sentences of unspecified order, by genre. Poetry has rarer words and a larger
    order effect.
    """
    pair_counts = {"poetry": 7, "news": 11} if pairs_per_genre is None else pairs_per_genre
    pair_counts = (
        dict.fromkeys(["poetry", "news"], pair_counts) if isinstance(pair_counts, int) else pair_counts
    )
    forms, texts = _generate_forms(np.random.default_rng(seed), pair_counts, unpaired_counts or {}, scrambled)
    forms = _annotate_forms(forms, ranks_only)
    targets = forms[forms["is_target"]].drop(columns=["is_target", "elided"]).reset_index(drop=True)
    targets = targets.assign(feats="Number=Sing", deprel="dep", agreement="", analysed_by="spacy")
    targets["moved"] = targets["paired"] & (targets["word"].str.len() % 3 > 0)
    results = []
    for number, model in enumerate(models):
        model_targets = targets.copy()
        model_targets.insert(0, "model", model)
        results.append(_simulate_predictions(np.random.default_rng([seed, number]), model_targets, top_k))
    words, candidates = (pd.concat(frames, ignore_index=True) for frames in zip(*results, strict=True))
    if whole_words:
        word_hit = words["hit"] | (words["surprisal_bits"] < 9)
        words = words.assign(word_hit=word_hit, word_rank=pd.Series(1, words.index, "Int64").where(word_hit))
    scrambled_words = words[words["order"] == "scrambled"].reset_index(drop=True) if scrambled else None
    words, candidates, forms, texts = (
        frame[frame["order"] != "scrambled"].reset_index(drop=True)
        for frame in (words, candidates, forms, texts)
    )
    totals = words.groupby(KEY[:3], as_index=False).agg(
        masked=("hit", "size"),
        predicted=("hit", "sum"),
        linguistic_score=("linguistic_score", "mean"),
        surprisal_bits=("surprisal_bits", "mean"),
    )
    model_rows = pd.DataFrame({"model": list(models)})
    published_columns = [
        "sentence_id",
        "genre",
        "order",
        "word",
        "start",
        "end",
        "upos",
        "lemma",
        "is_target",
    ]
    published_columns += ["document_cluster", "word_class", "in_main_figures"]
    return SyntheticStudy(
        words=words,
        candidates=candidates,
        sentences=model_rows.merge(texts, how="cross").merge(totals, on=KEY[:3]),
        word_forms=forms[
            [*published_columns, "elided", "doubtful", "frequency_rank", "band", "frequency_absent"]
        ],
        form_pieces=model_rows.merge(forms[["sentence_id", "order", "start", "n_pieces"]], how="cross"),
        by_weights=pd.concat([_apply_weights(words, label) for label in WEIGHTS], ignore_index=True),
        scrambled_words=scrambled_words,
        frequent_words=FUNCTION_WORDS,
    )
