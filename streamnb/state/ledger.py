"""Where a model stands: all that a snapshot must know besides the model itself."""

from msgspec import Struct, field

from streamnb.state.progress import Progress


class LogPosition(Struct):
    """How much of the model log has been applied."""

    cluster: str = ""
    topic_id: str = ""
    """Empty for a model that was last taught from files."""
    offset: int = 0
    """All records of the log below this are applied,"""
    ahead: set[str] = set()
    """and so are these lessons beyond it, which the worker itself wrote."""
    last: tuple[int, int] | None = None
    """The offset and CRC-32 of the last record applied, to know a log that was cut and regrew."""


class Lineage(Struct):
    """Where the model comes from."""

    era: int = -1
    """The offset of the last reset."""
    origin: str = ""
    """The id of the snapshot that the last reset brought in."""
    replaces: list[str] = []
    """Earlier logs, which an operator has given up by a `restore`."""
    tenants: dict[str, int] = {}
    """By a tenant's digest, the offset at which its models were last restored or erased."""
    erased: dict[str, float] = {}
    """By a tenant's digest, when it was last erased."""
    erasures: dict[str, dict[str, int]] = {}
    """By the same, the offsets in the join's partitions before which its records are void."""


class Agreement(Struct):
    """What the workers have settled through the log."""

    number: int = 0
    """That of the settings in force."""
    superseded: list[str] = []
    """Fingerprints of earlier settings."""
    join_partitions: dict[str, int] = {}
    """By the join topic's id, how many partitions it had when it was first used."""
    unspelled: list[tuple[str, str, str]] = []
    """The tenant, label field and key of each class whose spelling the log has yet to settle."""


class Pointer(Struct):
    """A checkpoint: a snapshot that lies, in chunks, in the checkpoints topic."""

    snapshot: str
    """Its id, which is also the key of its chunks."""
    first: int
    last: int
    size: int
    checksum: int
    covers: int
    """The offset of the model log up to which it has applied all."""
    era: int


class Checkpointing(Struct):
    newest: Pointer | None = None
    growth: int = 0
    """Bytes added to the log since."""
    owed: int = 0
    """How many more it takes until Kafka holds nothing of a tenant that was erased,"""
    owed_past: int = -1
    """if they cover this offset."""


class Ledger(Struct):
    log: LogPosition = field(default_factory=LogPosition)
    lineage: Lineage = field(default_factory=Lineage)
    agreement: Agreement = field(default_factory=Agreement)
    checkpoints: Checkpointing = field(default_factory=Checkpointing)
    progress: Progress = field(default_factory=Progress)
    rows: dict[int, int] = {}
    """The counts of a `Sketch` of the rows that were learned from files."""

    def detached(self) -> "Ledger":
        """For a model that learns without Kafka, and so falls out of step with any model log."""
        progress = Progress(joined=self.progress.joined, restored=self.progress.restored)
        return Ledger(
            lineage=Lineage(erased=self.lineage.erased), progress=progress, rows=self.rows
        )
