"""The commands of ``clozeit``. Each is imported only when it runs, so that ``--help`` is fast."""
