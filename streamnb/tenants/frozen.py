"""A model as it was at one moment, which costs nothing until it is needed or the model moves on."""

import threading

import numpy as np

from streamnb.compiled.arrays import Bytes, State
from streamnb.container import pack, unpack
from streamnb.model.model import Model
from streamnb.tenants.summary import Summary

_MAGIC = b"SNBM"
_COPYING = threading.Lock()  # so that a model cannot change while another thread copies it


class Frozen:
    """It goes from a live model to a copy of its state, and from that to bytes, once each.

    Whoever owns the model calls `release` before using it again. Any thread may call the rest.
    """

    def __init__(self, source: Model | State | Bytes, summary: Summary | None = None) -> None:
        """All but a model come with their summary."""
        self._source, self._summary = source, summary

    def release(self) -> None:
        with _COPYING:
            if isinstance(model := self._source, Model):
                self._source, self._summary = model.state(), Summary.of(model)

    @property
    def summary(self) -> Summary:
        self.release()
        assert self._summary is not None
        return self._summary

    def packed(self) -> Bytes:
        self.release()
        source = self._source
        if not isinstance(source, np.ndarray):
            assert not isinstance(source, Model)
            source = self._source = np.frombuffer(
                b"".join(pack(_MAGIC, source, tight=True)), np.uint8
            )
        return source

    def state(self) -> State:
        """A fresh one, for a model to take over."""
        _, state = unpack(_MAGIC, self.packed().tobytes())
        return state if self.summary.verdicts else state | {"quality": None}

    def unjudged(self) -> "Frozen":
        """The same without its figures of quality, which takes no unpacking."""
        return Frozen(self.packed(), self.summary._replace(verdicts=""))
