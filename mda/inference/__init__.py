"""Inference on a user's own files: `adapt` and `predict`."""
