"""Real data: read as a lab saved them, and matched to a study's trials."""
