"""Planning a study: power, sweeps, recovery and the search for a design."""
