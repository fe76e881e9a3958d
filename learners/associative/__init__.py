"""Theories in which each cue has a strength, changed trial by trial."""
