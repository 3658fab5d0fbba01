"""HTTP: a worker's metrics and probes, and the predictions of `streamnb api`."""
