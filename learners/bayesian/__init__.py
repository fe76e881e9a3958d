"""The Bayesian learner of Rojas (2010), its rules and policies, and its three inferences."""
