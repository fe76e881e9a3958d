"""What a cohort did, as tidy tables."""
