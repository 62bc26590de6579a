# Word order in published sentences: Pascoli, Gozzano and Corazzini against the news.
#
#   snakemake --cores 4 --configfile workflow/studies/order.yaml
#
# Each sentence is in the marked order that its author gave it, and is paired with the same words in plain order.
# The canonical orders and their construction labels are model-written and model-checked: docs/studies.md says
# how. The files under `reorder` hold them as positions, with no word of the authors, and each entry keeps only
# the sentences that its file names.
#
# The sentences of each genre were read in the order that the seed draws, which is that of `sample`: by the
# SHA-256 of "0 ID". Of the 3,486 in verse the first 620 were read, and of the news all 740.
# The reorder files fix the sentences, so another seed changes only the intervals and the scrambling.
#
# Each text is downloaded once and checked against its sha256. docs/corpora.md explains every key below.

corpus:
  # TEI, for personal or scientific use; collected by LINHD POSTDATA
  - url: https://raw.githubusercontent.com/linhd-postdata/biblioteca_italiana/e35bc1abfafc7adac37ac0c833348ff1137939b9/xml/bibit001525
    sha256: "fec69677d44d7c0be639a17e6dd2c3982dfd930d01a2c0a178d22f17a669baca"
    source: "Giovanni Pascoli, Myricae (Biblioteca Italiana)"
    genre: poetry
    min_words: 5
    max_words: 35
    reorder: workflow/studies/order/myricae.csv

  - url: https://raw.githubusercontent.com/linhd-postdata/biblioteca_italiana/e35bc1abfafc7adac37ac0c833348ff1137939b9/xml/bibit000229
    sha256: "f2cdc330ccee9c60e338e3258cbadfbaf8014ed809ed87b72ae60d62039efad5"
    source: "Giovanni Pascoli, Canti di Castelvecchio (Biblioteca Italiana)"
    genre: poetry
    min_words: 5
    max_words: 35
    reorder: workflow/studies/order/castelvecchio.csv

  - url: https://raw.githubusercontent.com/linhd-postdata/biblioteca_italiana/e35bc1abfafc7adac37ac0c833348ff1137939b9/xml/bibit000117
    sha256: "0b3a2d52e5ced4eece632be53704bc26bb950eb513db3fc7168d61a5ac89cc55"
    source: "Guido Gozzano, La via del rifugio (Biblioteca Italiana)"
    genre: poetry
    min_words: 5
    max_words: 35
    reorder: workflow/studies/order/rifugio.csv

  - url: https://raw.githubusercontent.com/linhd-postdata/biblioteca_italiana/e35bc1abfafc7adac37ac0c833348ff1137939b9/xml/bibit001471
    sha256: "3c3eaa868a9e08d639a76688698f33cc1d89ff16dbffcbc3be624e1d290dd6cf"
    source: "Guido Gozzano, I colloqui (Biblioteca Italiana)"
    genre: poetry
    min_words: 5
    max_words: 35
    reorder: workflow/studies/order/colloqui.csv

  - url: https://raw.githubusercontent.com/linhd-postdata/biblioteca_italiana/e35bc1abfafc7adac37ac0c833348ff1137939b9/xml/bibit000141
    sha256: "45fb13c0adbc55c2ca8be5355cb6b122a32fdb0904d6eb3eb7fe140db1802d5f"
    source: "Sergio Corazzini, Tutte le poesie (Biblioteca Italiana)"
    genre: poetry
    min_words: 5
    max_words: 35
    reorder: workflow/studies/order/corazzini.csv

  - url: https://raw.githubusercontent.com/UniversalDependencies/UD_Italian-VIT/12fc5f682a677e87dac1923903ae954d8441f7b7/it_vit-ud-test.conllu
    sha256: "1569c1c28727e1f99d8246c57b0ffa61ae0442747599051bfbd0e63d7081503f"
    source: "Venice Italian Treebank (Delmonte, Bristot and Tonelli), CC BY-NC-SA 3.0"
    genre: news
    ids: ["VIT-9201..VIT-10127"] # newspapers; the last 18 sentences are Dickens's, and none of them is used
    min_words: 5
    max_words: 35
    reorder: workflow/studies/order/news.csv

models:
  - name: FacebookAI/xlm-roberta-base
    revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
  - name: google-bert/bert-base-multilingual-cased
    revision: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8

scrambled: true
# The sentence encoder of the linguistic score, as in config.yaml.
semantic_model:
  name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42

results_dir: results-order
seed: 0
