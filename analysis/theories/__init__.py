"""Learners side by side: on one design, and on the published phenomena."""
