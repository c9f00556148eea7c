"""The models that PyTorch trains. It is imported only when one is fitted."""
