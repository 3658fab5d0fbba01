"""A transaction, be it a client's or another program's."""


class Transaction:
    def __init__(self, broker):
        self._broker = broker
        self._logs = set()
        self._offsets = {}

    def produce(self, topic, values, partition=0, timestamps=None, keys=None, headers=None):
        """As `MemoryBroker.produce`."""
        offsets = self._broker.produce(topic, values, partition, timestamps, keys, headers, self)
        if offsets:
            self._logs.add(self._broker.log((topic, partition)))
        return offsets

    def add_offsets(self, group, offsets):
        group = self._broker.group(group)
        group.unstable[self] = offsets
        self._offsets[group] = offsets

    def commit(self):
        self._end(committed=True)

    def abort(self):
        self._end(committed=False)

    def _end(self, committed):
        for log in self._logs:
            log.write_marker(self, committed)
        for group, offsets in self._offsets.items():
            del group.unstable[self]
            if committed:
                group.offsets.update(offsets)
        self._logs, self._offsets = set(), {}
