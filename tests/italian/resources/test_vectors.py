import numpy as np
import pytest

from clozeit.italian.resources.lemma_vectors import PRUNED_WORD_NORM, load_lemma_vectors
from clozeit.italian.resources.spacy_model import resolve_model_directory
from clozeit.italian.resources.vectors import load_vectors
from clozeit.pipeline.scoring.cosine import compute_word_vectors
from clozeit.pipeline.scoring.similarity import word_similarity


def test_lookup_matches_spacy():
    from spacy.strings import get_string_id
    from spacy.vectors import Vectors

    expected, actual = Vectors().from_disk(resolve_model_directory() / "vocab"), load_vectors()
    words = ["città", "Fermo", "ermo", "agent", "X", *actual.read_words()[::5000]]  # two are symbols of spaCy
    assert actual.get_row_indices(words).tolist() == [expected.key2row[get_string_id(word)] for word in words]
    assert np.array_equal(actual.get("città"), expected[get_string_id("città")])
    assert actual.get("xqzvk") is None
    assert actual.get_row_indices(["xqzvk"]).tolist() == [-1]


@pytest.mark.parametrize(
    ("word", "row_word"), [("ermo", "Fermo"), ("rimembrare", "sembrare"), ("speme", "ch'")]
)
def test_pruned_word_mapped_to_proper_noun_rhyme_or_fragment_has_no_vector(word, row_word):
    assert len(set(load_vectors().get_row_indices([word, row_word]))) == 1
    assert load_lemma_vectors().average_forms("", [word]) is None
    assert (word_similarity(word, row_word).semantic or 0) < 0.2


def test_pruned_word_similarity_is_capped():
    pruned_vector, unpruned_vector = (
        load_lemma_vectors().average_forms("", [word]) for word in ("crepuscolo", "tramonto")
    )
    assert pruned_vector @ unpruned_vector == pytest.approx(PRUNED_WORD_NORM, abs=1e-4)


def test_word_vector_is_mean_of_token_embeddings():
    embeddings = np.array([[1.0, 0], [0, 2], [5, 4]])
    assert compute_word_vectors(embeddings, [[2], [0, 1, 2], [], [1, 1]]).tolist() == [
        [5, 4],
        [2, 2],
        [0, 0],
        [0, 2],
    ]
    assert compute_word_vectors(embeddings, []).shape == (0, 2)
