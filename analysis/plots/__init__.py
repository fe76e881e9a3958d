"""Figures. A function that takes axes or a figure draws there, and otherwise on a new figure."""
