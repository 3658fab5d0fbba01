"""Normal forms and tokens."""
