"""The work behind `send`, `watch`, `inspect` and `check`."""
