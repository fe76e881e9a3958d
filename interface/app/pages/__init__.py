"""The pages that show what a study predicts. Each has a job of its own."""
