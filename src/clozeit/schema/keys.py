"""The key columns of the tables, and the word orders."""

from clozeit.schema.records import CANONICAL, NONCANONICAL, UNSPECIFIED

SENTENCE_KEY = ["sentence_id", "order"]  # a sentence in one order
WORD_KEY = [*SENTENCE_KEY, "start"]  # a word form of that sentence
TARGET_KEY = [*SENTENCE_KEY, "target_id"]  # a target of that sentence
PAIRED_TARGET_KEY = ["model", "sentence_id", "target_id"]  # a target in all its orders

DOCUMENT_CLUSTER = "document_cluster"
CLUSTER_COLUMNS = [DOCUMENT_CLUSTER, "lemma"]  # intervals are clustered by these and by sentence

# The display label of each order, in the sort order of every table.
ORDER_LABELS = {NONCANONICAL: "non-canonical", CANONICAL: "canonical", UNSPECIFIED: "as written"}
WHOLE_SENTENCE_REGION = "sentence"  # the region name in a design whose sentences mark no regions
