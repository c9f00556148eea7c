"""Estimator base classes, the layer stack, the head interface and the fitted predictor."""
