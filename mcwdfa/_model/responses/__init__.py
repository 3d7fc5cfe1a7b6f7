"""The responses' regression on the predictors, and its shrinkage."""
