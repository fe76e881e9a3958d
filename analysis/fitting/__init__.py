"""Fitting a study to real responses."""
