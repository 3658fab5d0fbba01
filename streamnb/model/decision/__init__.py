"""The decision: which class is most probable, learned from a memory of examples."""
