"""Theories in which a trial unfolds in time."""
