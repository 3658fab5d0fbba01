"""Late labels: joining them to their events by id, and correcting them."""
