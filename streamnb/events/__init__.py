"""Bytes to batches, and scores to bytes."""
