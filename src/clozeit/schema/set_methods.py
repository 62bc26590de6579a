"""The names of the set-similarity methods, importable without NumPy."""

SET_SIMILARITY_METHODS = (
    "mean_cosine",
    "mean_pearson",
    "mean_euclidean",
    "max_cosine",
    "max_spearman",
    "sif",
    "sif_pca",
    "cka_linear",
    "cka_gaussian",
    "dcor",
    "vmf_tic",
    "diag_aic",
    "bayes_full",
    "bayes_diag",
    "wmd",
)

# For these methods, a smaller value means a higher similarity.
DISTANCE_METHODS = frozenset({"mean_euclidean", "wmd"})

# These methods weight each word by its probability.
WEIGHTED_METHODS = frozenset({"sif", "sif_pca"})

# These methods compare one distribution fitted to both sets with one fitted to each.
MODEL_COMPARISON_METHODS = frozenset({"vmf_tic", "diag_aic", "bayes_full", "bayes_diag"})

DEFAULT_METHOD = "cka_gaussian"
DEFAULT_VECTORS = "it_core_news_md"

# The minimum and maximum value of each method. The model comparisons are unbounded.
VALUE_RANGES = {
    **dict.fromkeys(
        ("mean_cosine", "mean_pearson", "max_cosine", "max_spearman", *WEIGHTED_METHODS), (-1.0, 1.0)
    ),
    **dict.fromkeys(("cka_linear", "cka_gaussian", "dcor"), (0.0, 1.0)),
    **dict.fromkeys(DISTANCE_METHODS, (0.0, float("inf"))),
}
