"""A thread for jobs that spend their time in kernels, which run without the GIL."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class SecondThread:
    """It does its jobs in order. It starts with the first, and does not outlive the `with`."""

    def __init__(self) -> None:
        self._thread: ThreadPoolExecutor | None = None
        self._jobs = deque[Future[None]]()

    def start(self, job: Callable[[], None]) -> None:
        """Returns once the earlier jobs are done."""
        self._thread = self._thread or ThreadPoolExecutor(1, "decision")
        try:
            self._jobs.append(self._thread.submit(job))
        except RuntimeError:  # the program's main thread has ended, or it may have no more threads
            self.wait()
            self._thread.shutdown(cancel_futures=True)
            job()
        self.wait(left=1)

    def wait(self, left: int = 0) -> None:
        """Until so many jobs are left. It raises what a job has raised."""
        while len(self._jobs) > left:
            self._jobs.popleft().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._thread:
            self._thread.shutdown(cancel_futures=True)
