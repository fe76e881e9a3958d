"""Cells, contrasts, tests and diagnostics."""
