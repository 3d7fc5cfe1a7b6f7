"""The structures that the predictors' covariance can have, one to a module."""
