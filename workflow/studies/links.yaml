# Do related words predict each other less in verse? A sample of the sources of verse.yaml, with links.
#
#   snakemake --cores 4 --configfile workflow/studies/links.yaml
#
# The answer is in tables/support.csv. Each target is predicted once more for every other word of its
# sentence, so the sentences are few and short. docs/corpora.md explains every key below.

corpus:
  # TEI, for personal or scientific use; collected by LINHD POSTDATA
  - url: https://raw.githubusercontent.com/linhd-postdata/biblioteca_italiana/e35bc1abfafc7adac37ac0c833348ff1137939b9/xml/bibit000469
    sha256: "6f0a6ca88d6920c1a7813ce26ac9fee47b4ac79f74f39d62a151a7ba1f86289b"
    source: "Giacomo Leopardi, Canti (Biblioteca Italiana)"
    genre: poetry
    min_words: 5
    max_words: 12
    sample: 25

  # The same
  - url: https://raw.githubusercontent.com/linhd-postdata/biblioteca_italiana/e35bc1abfafc7adac37ac0c833348ff1137939b9/xml/bibit001525
    sha256: "fec69677d44d7c0be639a17e6dd2c3982dfd930d01a2c0a178d22f17a669baca"
    source: "Giovanni Pascoli, Myricae (Biblioteca Italiana)"
    genre: poetry
    min_words: 5
    max_words: 12
    sample: 25

  # Plain text, in the public domain; prepared by Distributed Proofreaders
  - url: https://raw.githubusercontent.com/GITenberg/Isaotta-Guttad-uro-ed-altre-poesie_27825/96306732f329ca290103b9edb16685b6eaebb8a3/27825-8.txt
    sha256: "d6a44cb88fe00ebba2afbc6cde0bbee57e8492a07ff7bb07e91471519746fadd"
    source: "Gabriele D'Annunzio, Isaotta Guttadàuro (Project Gutenberg)"
    genre: poetry
    min_words: 5
    max_words: 12
    sample: 25

  # The same
  - url: https://raw.githubusercontent.com/GITenberg/Tempeste_36063/f82d9e26ea4a70b7e1de9c0f5cc1880aae84a1b4/36063-0.txt
    sha256: "d8333ee5d3f7429d4fd1950486eac72e7600a0c7ffcb1f5cdab93bc4c69e8953"
    source: "Ada Negri, Tempeste (Project Gutenberg)"
    genre: poetry
    min_words: 5
    max_words: 12
    sample: 25

  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Italian-VIT/12fc5f682a677e87dac1923903ae954d8441f7b7/it_vit-ud-test.conllu
    sha256: "1569c1c28727e1f99d8246c57b0ffa61ae0442747599051bfbd0e63d7081503f"
    source: "Venice Italian Treebank (Delmonte, Bristot and Tonelli), CC BY-NC-SA 3.0"
    genre: news
    ids: ["VIT-9201..VIT-10127"] # the newspaper part of the file (model-labelled from a sample)
    min_words: 5
    max_words: 12
    sample: 100

models:
  - name: FacebookAI/xlm-roberta-base
    revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089

# The sentence encoder of the linguistic score, as in config.yaml.
semantic_model:
  name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42

links: true
results_dir: results-links
seed: 0 # another seed draws other sentences
