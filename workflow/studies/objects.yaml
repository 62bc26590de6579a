# An example of a design: 12 model-written items, each in 2 x 2 conditions. docs/experiments.md explains it.
#
#   snakemake --cores 4 --configfile workflow/studies/objects.yaml
#
# Is an object harder to predict before its verb than after it, and more so if its noun is rare?

corpus: [data/objects.csv]
marks: true # square brackets mark the region that is scored

design:
  item: item # the column that says which sentences belong together
  factors: # each column with its levels, the baseline first
    structure: [SVO, OVS]
    noun: [frequent, rare]
  measures: [surprisal_bits]

# The sentence encoder of the linguistic score, as in config.yaml.
semantic_model:
  name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42

results_dir: results-objects
