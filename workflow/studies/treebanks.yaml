# Dante's Commedia against today's news, both from treebanks with gold annotation.
#
#   snakemake --cores 4 --configfile workflow/studies/treebanks.yaml
#
# The gold trees give the labels of fronting and dislocation, and the results are broken down by them.
# No sentence has a canonical version, so the figures that need a pair stay empty.
# Dante is 700 years older than the news, and a model may have seen his lines: genre is not the only difference.
#
# Each file is downloaded once and checked against its sha256. The models are the default ones; to
# choose others, add `models` as in config.yaml. docs/corpora.md explains every key below.

corpus:
  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Italian-Old/ef5dda3d500f1eb2bc8ba364922256049fd0a1f1/it_old-ud-test.conllu
    sha256: "46ddf1feb78046856a012bc22647e4938f56d230ca57f33c1f5ec82591d5ac30"
    source: "Dante, Commedia, in UD Italian-Old (Corbetta, Passarotti, Cecchini and Moretti), CC BY-SA 4.0"
    genre: poetry
    # A longer sentence gives more context. Keep the same limits in both genres, if you change them.
    min_words: 5
    max_words: 25
    # sample: 50 # for a quick first run, give each entry a sample

  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Italian-VIT/12fc5f682a677e87dac1923903ae954d8441f7b7/it_vit-ud-test.conllu
    sha256: "1569c1c28727e1f99d8246c57b0ffa61ae0442747599051bfbd0e63d7081503f"
    source: "Venice Italian Treebank (Delmonte, Bristot and Tonelli), CC BY-NC-SA 3.0"
    genre: news
    ids: ["VIT-9201..VIT-10127"] # the newspaper part of the file (model-labelled from a sample)
    min_words: 5
    max_words: 25

# The sentence encoder of the linguistic score, as in config.yaml.
semantic_model:
  name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42

results_dir: results-treebanks
