"""Reading what release 0.2.0 stored."""
