"""Theories of learning, with a folder for each family, and the beliefs that they start."""
