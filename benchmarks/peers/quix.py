"""River on Quix Streams, exactly once. Arguments: the broker, the input topic and a name."""

import sys
from typing import Any

from quixstreams import Application

from benchmarks.peers.classifiers import message, river_model


def main(broker: str, source: str, name: str) -> None:
    app = Application(
        broker_address=broker,
        consumer_group=name,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=1.0,
        loglevel="ERROR",
    )
    model = river_model(text=True)

    def handle(event: dict[str, Any]) -> dict[str, Any] | None:
        if "label" in event:
            model.learn_one(event, event["label"])
            return None
        return message(event["id"], model.predict_proba_one(event))

    stream = app.dataframe(app.topic(source)).apply(handle).filter(lambda out: out is not None)
    stream.to_topic(app.topic(f"{name}-predictions"))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
