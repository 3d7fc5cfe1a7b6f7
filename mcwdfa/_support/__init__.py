"""Plumbing that knows nothing of the model: threads, memory, files and arguments."""
