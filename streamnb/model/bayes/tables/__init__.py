"""The structures in which the families keep their counts."""
