"""The contrastive losses, one a file."""
