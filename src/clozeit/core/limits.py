"""Limits on input, far above real use. A file that exceeds one is rejected before it exhausts memory."""

MEGABYTE = 1_000_000

MAX_FILE_BYTES = 200 * MEGABYTE
MAX_CONFIG_BYTES = 10 * MEGABYTE
MAX_YAML_DEPTH = 20
MAX_YAML_ALIASED_CHARACTERS = 50_000_000  # each value counts 250 more, for the time that it takes to build
MAX_WORKBOOK_UNPACKED_BYTES = 200 * MEGABYTE
MAX_WORKBOOK_CELLS = 5_000_000  # repeated or merged cells count each time, as do their characters
MAX_WORKBOOK_CHARACTERS = 100_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_SHEET_COLUMNS = 200
MAX_SHEET_ROWS = 1_048_576  # Excel's limit
MAX_TITLE_ROWS = 50  # non-blank rows up to the header
MAX_LIST_ROWS = 20_000_000
MAX_SENTENCES = 200_000
MAX_SENTENCE_CHARACTERS = 5_000
MAX_CONTEXT_CHARACTERS = 100_000
MAX_FACTORS = 3
MAX_DESIGN_CELLS = 1_000
MAX_PRINTED_DIAGNOSTICS = 50
