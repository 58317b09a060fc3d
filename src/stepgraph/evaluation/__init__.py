"""One evaluator for every model, and the trivial predictors beside it."""
