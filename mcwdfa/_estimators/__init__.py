"""The public estimators: their parameters, and fitted attributes in the user's units."""
