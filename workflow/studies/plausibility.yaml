# An outside experiment on our own question: does the model tell a possible sentence from an impossible one
# less well when its words are rare? docs/studies.md has the result.
#
#   snakemake --cores 4 --configfile workflow/studies/plausibility.yaml
#
# CLEVER swaps the two roles of a sentence (Il detenuto temeva la prigione; La prigione temeva il detenuto),
# in the active and the passive. Many items have a version with rare synonyms. The file is read as it is published.

corpus:
  - url: https://raw.githubusercontent.com/Unipisa/CLEVER/6884d4e0f815dd315e22686a712dc0c74e9d2a0d/Evaluation%20data/CLEVER-Semantic%20Minimal%20Pairs.csv
    sha256: "09b628153c92377fa47afd7106211c74aa4acb88d4455be80e1002ecfa4d57a0"
    source: "CLEVER Semantic Minimal Pairs (Universities of Pisa and Ca' Foscari)"
    columns: {id: id_number, text: sentence}
    where:
      condition: [AI] # one role is animate and one is not, so the swap is impossible
      frequency_syn: [high, low] # the items that have such a version

sentence_pll: true

design:
  item: item
  factors:
    judgment: [possible, impossible]
    frequency_syn: [high, low]
    voice: [active, passive]
  measures: [pll_word_l2r_bits]

# The sentence encoder of the linguistic score, as in config.yaml.
semantic_model:
  name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42

results_dir: results-plausibility
