"""How many records to take at once: enough to make a commit cheap, far short of any timeout."""

_FIRST, _FEWEST, _MOST = 1000, 250, 50_000
_WORK_SECONDS, _COMMIT_SECONDS = 1.0, 3.0


class PollLimit:
    def __init__(self) -> None:
        self.limit = _FIRST

    def note(self, records: int, work: float, commit: float) -> None:
        """A commit gets more slack, as smaller batches are no cure for a distant or busy broker."""
        strain = max(work / _WORK_SECONDS, commit / _COMMIT_SECONDS)
        if strain > 1 and records > _FEWEST:
            self.limit = max(min(self.limit, records) * 2 // 3, _FEWEST)
        elif (strain < 0.5 or (strain < 1 and self.limit < _FEWEST)) and records >= self.limit:
            self.limit = min(2 * self.limit, _MOST)

    def failed(self, records: int) -> None:
        """The batch may have been too large for the link, and would then fail again for ever."""
        if records:
            self.limit = max(min(self.limit, 2 * records) // 2, 1)
