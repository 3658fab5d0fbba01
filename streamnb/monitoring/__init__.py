"""Metrics and probes over HTTP. They only read the `Status`, so they cost the loop nothing."""
