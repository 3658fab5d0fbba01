"""Predictions and their explanations, as JSON."""
