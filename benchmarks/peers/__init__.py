"""The other libraries. They pin versions of their own, so they run in `.venv-peers`."""
