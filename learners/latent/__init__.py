"""Theories in which hidden causes give rise to trials."""
