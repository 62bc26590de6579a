# The study. Edit this file, then run `snakemake --cores 4`; `clozeit check` finds mistakes at once.
# Most keys that you leave out take the value shown here. clozeit's docs/config.md has every key.

# Files of sentences: CSV, TSV, Excel, CoNLL-U, TEI or plain text.
# The bundled corpus is model-written. Remove its line to study your own sentences alone.
corpus:
  - data/corpus.csv

# Your own sentences. Remove the # signs to try these two. Keep the quotation marks.
sentences:
#  - id: "mine-1"
#    genre: poetry
#    noncanonical: "Lenta scende sui tetti la neve."
#    canonical: "La neve scende lenta sui tetti."
#    targets: [neve, scende]   # leave this line out to mask every content word
#  - id: "mine-2"
#    genre: news
#    text: "Il consiglio ha rinviato il voto."   # a sentence that stands alone

# To correct the words in results/doubtful_words.csv, edit a copy of that file and name it here.
# analyses: my-analyses.csv

# Names on huggingface.co, or directories: masked models, or causal ones like GPT-2. Add an entry to compare models.
# A fallback runs only if the hub refuses the model, and the results then say so.
models:
  - name: Musixmatch/umberto-commoncrawl-cased-v1
    revision: fe7b14808cccbbe2984b05e6fbfd71127f11008f
    fallback:
      name: FacebookAI/xlm-roberta-base
      revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089

# A word counts as predicted when it is among this many of the model's candidates.
top_k: 10

frequency:
  list: wordfreq          # or your own file of words with counts or ranks
  dictionary_size: 50000  # a word past this rank is VERY_LOW
  high_rank: 10000        # a word up to this rank is HIGH; between the two it is LOW

# How much each kind of likeness counts in the linguistic score. The slides give no weights.
weights:
  morphological: 0.15
  lexical: 0.20
  syntactic: 0.15
  semantic: 0.50

# A sentence encoder, which judges closeness in meaning together with WordNet and word vectors.
# If you remove these three lines, those two judge it alone, and 0.5 GB less is downloaded.
semantic_model:
  name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42

# The two genres of the claims: the one expected to be harder comes first.
compare: [poetry, news]

# Each of these four makes the run longer.
decode: pieces       # `words` also lets the model predict words of several subword tokens
scrambled: false     # `true` adds a control with the words in random order
links: false         # `true` adds how much each word helps each target; far slower for long sentences
sentence_pll: false  # `true` adds each sentence's pseudo-log-likelihood

results_dir: results
seed: 0
