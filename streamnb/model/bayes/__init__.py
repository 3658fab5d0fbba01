"""Naive Bayes: the exact log scores."""
