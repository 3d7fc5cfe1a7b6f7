"""The search for the best optimum."""
