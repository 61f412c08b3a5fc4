"""From a model and its outcomes to hyperparameters, and to the posterior under them."""
