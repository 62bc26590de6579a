import pytest

from clozeit.config.sources import CorpusEntry
from clozeit.core.errors import ClozeitError
from clozeit.corpus.selection import select_sentences
from clozeit.schema.records import Sentence, SentenceVersion

# Sentence n has n words.
SENTENCES = [Sentence(f"s-{n}", "news", (SentenceVersion("unspecified", "va, " * n),)) for n in range(1, 121)]


def select_numbers(sentences=SENTENCES, seed=0, **keys):
    selected, skipped = select_sentences(sentences, "a.txt", CorpusEntry(path="a.txt", **keys), seed)
    return [int(sentence.id[2:]) for sentence in selected], [(row.reason, row.sentences) for row in skipped]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["s-7", "s-3", "s-7"], [3, 7]),
        (["s-9..s-11"], [9, 10, 11]),
        (["s-9..11", "40"], [9, 10, 11, 40]),
        (["119..500"], [119, 120]),
        (["s-12*"], [12, 120]),
    ],
)
def test_ids_select_by_name_pattern_or_range(ids, expected):
    assert select_numbers(ids=ids)[0] == expected


def test_each_filter_counts_its_skipped_sentences():
    selected, skipped = select_numbers(ids=["s-1..s-100"], min_words=5, max_words=25, sample=6)
    assert len(selected) == 6
    assert selected == sorted(selected)
    assert set(selected) <= set(range(5, 26))
    assert skipped == [
        ("not among the ids", 20),
        ("shorter than 5 words", 4),
        ("longer than 25 words", 75),
        ("not drawn in the sample of 6", 15),
    ]


@pytest.fixture
def sample():
    return set(select_numbers(sample=10)[0])


def test_sample_is_independent_of_input_order(sample):
    assert sample == set(select_numbers(SENTENCES[::-1], sample=10)[0])


def test_sample_is_subset_of_larger_sample(sample):
    assert sample < set(select_numbers(sample=20)[0])


def test_sample_depends_on_seed(sample):
    assert sample != set(select_numbers(sample=10, seed=1)[0])


def test_oversized_sample_selects_every_sentence():
    assert select_numbers(sample=500) == (list(range(1, 121)), [])


@pytest.mark.parametrize("item", ["s-500", "t-*", "s-9..s-3", "s-1..t-5", "s..t"])
def test_unmatched_id_is_rejected(item):
    with pytest.raises(ClozeitError, match=r'matches no sentence.*"s-1" to "s-120"'):
        select_numbers(ids=["s-1", item])


def test_empty_selection_is_rejected():
    with pytest.raises(ClozeitError, match=r"a\.txt: .*all 120 are shorter than 200 words; lower min_words"):
        select_numbers(min_words=200)
