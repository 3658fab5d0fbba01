"""The model log: the replica that follows it, checkpoints, recovery and rollback."""
