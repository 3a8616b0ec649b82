"""PCA and ICA. Each ends as one affine step from the scaled row to its components."""
