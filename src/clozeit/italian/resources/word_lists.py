"""Supplements to the Italian WordNet, loaded from word_lists.toml."""

from clozeit.italian.resources.data_files import load_module_data, parse_equivalents

_WORD_LISTS = load_module_data(__file__)
SPELLING_VARIANTS = parse_equivalents(_WORD_LISTS["variants"])
LITERARY_SYNONYMS = parse_equivalents(_WORD_LISTS["literary"])
ANTONYM_PAIRS = [pair.split(",") for pair in _WORD_LISTS["opposites"].split()]
DERIVATIONAL_FAMILIES = [family.split(",") for family in _WORD_LISTS["families"].split()]
