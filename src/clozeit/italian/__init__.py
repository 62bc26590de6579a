"""Italian language support: tokenization, lexicon, inflection, orthography, WordNet and word vectors."""
