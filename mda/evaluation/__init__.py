"""Protocols, model selection, the runner, the result store and statistics."""
