"""Faults of every kind, under load, on real Apache Kafka. `python -m tests.faults` runs many."""
