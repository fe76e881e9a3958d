"""Summaries, reports, and the one way in which files are saved."""
