"""The user's rows, and passes over them."""
