"""Likelihood families: how the values of one feature are counted and scored."""
