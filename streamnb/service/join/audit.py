"""The check of a whole index, which takes as long as the index is large."""

from concurrent.futures import Future, wait
from pathlib import Path
from threading import Thread

from streamnb.pipeline.join.pending import verify

_FIRST_WAIT = 0.5


class Audit:
    """Runs in the background, so that predictions go on. A small index is done at once."""

    def __init__(self, path: Path) -> None:
        self._outcome = Future[None]()
        Thread(target=self._run, args=[path], daemon=True).start()
        wait([self._outcome], _FIRST_WAIT)

    def has_passed(self) -> bool:
        """Raises what `verify` did."""
        if not self._outcome.done():
            return False
        self._outcome.result()
        return True

    def _run(self, path: Path) -> None:
        try:
            verify(path)
        except Exception as error:
            self._outcome.set_exception(error)
        else:
            self._outcome.set_result(None)
