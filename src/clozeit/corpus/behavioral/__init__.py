"""Participants' files: reading times, ratings and cloze answers."""
