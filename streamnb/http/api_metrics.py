"""The API's metrics. Their names differ from a worker's, whose alerts would not fit."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streamnb.errors import Reason
from streamnb.http.predictor import Predictor
from streamnb.service.status import Status

_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 10)


class Metrics:
    def __init__(self, predictor: Predictor, status: Status | None) -> None:
        """`status` is the follower's. A snapshot has none."""
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = self._counter("requests", "Requests to /predict, by status.", "code")
        self.predictions = self._counter("predictions", "Predictions given.")
        self.bad_events = self._counter("bad_events", "Refused requests, by reason.", "reason")
        for reason in Reason:
            self.bad_events.labels(reason)
        self.dropped = self._counter("dropped_connections", "Connections closed to make room.")
        self.latency = Histogram(
            "streamnb_api_latency_seconds",
            "From a request's headers to its predictions.",
            registry=self.registry,
            buckets=_BOUNDS,
        )
        self._gauge("ready", "1 once there is a model.").set_function(lambda: predictor.ready)
        examples = self._gauge("model_examples", "Examples that the model has learned.")
        examples.set_function(lambda: predictor.examples)
        if status is not None:
            following = self._gauge("following", "1 while the model log is being followed.")
            following.set_function(lambda: status.ready)
            lag = self._gauge("lag_records", "Offsets of the model log that are yet to be read.")
            lag.set_function(lambda: sum(status.lag.values()))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"streamnb_api_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"streamnb_api_{name}", meaning, registry=self.registry)
