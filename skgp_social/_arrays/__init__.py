"""Array tools that every estimator uses. They know nothing of frames, kernels or models."""
