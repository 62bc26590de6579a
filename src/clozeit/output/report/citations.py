"""The works that the report cites, and how to cite clozeit."""

REFERENCES = {
    "Arora et al. 2017": "Arora, S., Liang, Y. and Ma, T. (2017). A simple but tough-to-beat baseline for "
    "sentence embeddings. Proceedings of ICLR 2017.",
    "Baayen et al. 2008": "Baayen, R. H., Davidson, D. J. and Bates, D. M. (2008). Mixed-effects modeling "
    "with crossed random effects for subjects and items. Journal of Memory and Language, 59(4), 390–412.",
    "Conneau et al. 2020": "Conneau, A., Khandelwal, K., Goyal, N., Chaudhary, V., Wenzek, G., Guzmán, F., "
    "Grave, E., Ott, M., Zettlemoyer, L. and Stoyanov, V. (2020). Unsupervised cross-lingual representation "
    "learning at scale. Proceedings of the 58th Annual Meeting of the Association for Computational "
    "Linguistics.",
    "Delmonte and Busetto": "Delmonte, R. and Busetto, N. (2022). Measuring similarity by linguistic "
    "features rather than frequency. Proceedings of the 18th Joint ACL-ISO Workshop on Interoperable "
    "Semantic Annotation (ISA-18), 42–52. aclanthology.org/2022.isa-1.6",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6(2), 65–70.",
    "Honnibal et al. 2020": "Honnibal, M., Montani, I., Van Landeghem, S. and Boyd, A. (2020). spaCy: "
    "Industrial-strength natural language processing in Python. Zenodo. doi:10.5281/zenodo.1212303",
    "Hoover et al. 2021": "Hoover, J. L., Du, W., Sordoni, A. and O'Donnell, T. J. (2021). Linguistic "
    "dependencies and statistical dependence. Proceedings of EMNLP 2021.",
    "Kauf and Ivanova 2023": "Kauf, C. and Ivanova, A. (2023). A better way to do masked language model "
    "scoring. Proceedings of ACL 2023.",
    "Kusner et al. 2015": "Kusner, M. J., Sun, Y., Kolkin, N. I. and Weinberger, K. Q. (2015). From word "
    "embeddings to document distances. Proceedings of ICML 2015.",
    "Luke 2017": "Luke, S. G. (2017). Evaluating significance in linear mixed-effects models in R. Behavior "
    "Research Methods, 49(4), 1494–1502.",
    "MacKinnon et al. 2024": "MacKinnon, J. G., Nielsen, M. Ø. and Webb, M. D. (2024). Jackknife inference "
    "with two-way clustering. arXiv:2406.08880.",
    "Parisi et al. 2020": "Parisi, L., Francia, S. and Magnani, P. (2020). UmBERTo: an Italian language "
    "model trained with whole word masking. github.com/musixmatchresearch/umberto",
    "Pianta et al. 2002": "Pianta, E., Bentivogli, L. and Girardi, C. (2002). MultiWordNet: developing an "
    "aligned multilingual database. First International Conference on Global WordNet, 293–302.",
    "Pimentel and Meister 2024": "Pimentel, T. and Meister, C. (2024). How to compute the probability of a "
    "word. Proceedings of EMNLP 2024.",
    "Salazar et al. 2020": "Salazar, J., Liang, D., Nguyen, T. Q. and Kirchhoff, K. (2020). Masked language "
    "model scoring. Proceedings of ACL 2020.",
    "Speer 2022": "Speer, R. (2022). rspeer/wordfreq: v3.0. Zenodo. doi:10.5281/zenodo.7199437",
    "Vargas et al. 2019": "Vargas, F., Brestnichki, K. and Hammerla, N. (2019). Model comparison for "
    "semantic grouping. Proceedings of ICML 2019.",
    "Warstadt et al. 2020": "Warstadt, A., Parrish, A., Liu, H., Mohananey, A., Peng, W., Wang, S.-F. and "
    "Bowman, S. R. (2020). BLiMP: the benchmark of linguistic minimal pairs for English. Transactions of the "
    "Association for Computational Linguistics, 8, 377–392.",
    "Zanchetta and Baroni 2005": "Zanchetta, E. and Baroni, M. (2005). Morph-it! A free corpus-based "
    "morphological resource for the Italian language. Proceedings of Corpus Linguistics 2005.",
    "Zhelezniak et al. 2019": "Zhelezniak, V., Shen, A., Busbridge, D., Savkov, A. and Hammerla, N. (2019). "
    "Correlations between word vector sets. Proceedings of EMNLP-IJCNLP 2019.",
}
# Keyed by a prefix of the name of the model that ran, so that a fallback never cites another's paper.
MODEL_PAPERS = {"Musixmatch/umberto-": "Parisi et al. 2020", "FacebookAI/xlm-roberta-": "Conneau et al. 2020"}
SET_METHOD_PAPERS = {
    **dict.fromkeys(["sif", "sif_pca"], "Arora et al. 2017"),
    **dict.fromkeys(["max_spearman", "cka_linear", "cka_gaussian", "dcor"], "Zhelezniak et al. 2019"),
    **dict.fromkeys(["vmf_tic", "diag_aic", "bayes_full", "bayes_diag"], "Vargas et al. 2019"),
    "wmd": "Kusner et al. 2015",
}

TITLE = "clozeit: masked-word studies of Italian"
AUTHORS = "The clozeit contributors"
_BIBTEX = """@misc{clozeit,
  author = {{%(AUTHORS)s}},
  title = {{%(TITLE)s}},
  note = {Software, version %(version)s}
}

@inproceedings{delmonte-busetto-2022,
  author = {Delmonte, Rodolfo and Busetto, Nicol{\\`o}},
  title = {Measuring Similarity by Linguistic Features rather than Frequency},
  booktitle = {Proceedings of the 18th Joint {ACL-ISO} Workshop on Interoperable Semantic Annotation},
  year = {2022},
  pages = {42--52},
  url = {https://aclanthology.org/2022.isa-1.6}
}
"""


def format_bibtex(version: str) -> str:
    """Return the BibTeX entries of clozeit at ``version`` and of the original method."""
    return _BIBTEX % {"AUTHORS": AUTHORS, "TITLE": TITLE, "version": version}
