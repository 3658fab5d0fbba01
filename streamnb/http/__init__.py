"""`streamnb api`: predictions over HTTP, from a read-only copy of the model."""
