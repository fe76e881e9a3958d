"""The structure learner, which is cuelab's own and not a published theory."""
