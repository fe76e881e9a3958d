"""Long jobs: one runner that maps, resumes and cancels, here or on a cluster."""
