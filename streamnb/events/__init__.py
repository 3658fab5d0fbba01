"""JSON to checked columns."""
