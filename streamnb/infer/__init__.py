"""Infers a commented config from a sample of the user's events."""
