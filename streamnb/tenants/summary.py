"""What can be said of a model without unpacking it."""

from typing import NamedTuple

import msgspec
import numpy as np

from streamnb.model.figures import VerdictCounts
from streamnb.model.model import Model


class Summary(NamedTuple):
    examples: int
    classes: int
    nbytes: int
    """Its size when it is unpacked."""
    values: dict[str, int]
    """How many each feature's table holds."""
    verdicts: str
    """The counts of its quality in JSON, which takes a tenth of the memory that objects would.
    Empty if they are to start anew."""

    @staticmethod
    def of(model: Model) -> "Summary":
        counts = model.quality.counts(model.classes.labels)
        verdicts = msgspec.json.encode(counts, enc_hook=np.ndarray.tolist).decode()
        values = {name: size.values for name, size in model.sizes().items()}
        classes = int(np.count_nonzero(model.classes.support))
        return Summary(model.examples, classes, model.nbytes, values, verdicts)

    def counts(self) -> dict[str, VerdictCounts]:
        """As `Quality.counts`."""
        return {
            window: VerdictCounts(
                {label: np.array(row) for label, row in counts["classes"].items()},
                np.array(counts["sums"]),
                counts["majority"],
            )
            for window, counts in msgspec.json.decode(self.verdicts or "{}").items()
        }
