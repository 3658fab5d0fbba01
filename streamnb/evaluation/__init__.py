"""Measures a model on labelled files, in bounded memory."""
