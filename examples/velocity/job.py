"""Add each card's counts to live payments, on Quix Streams.

python job.py BROKER SOURCE_TOPIC TARGET_TOPIC
"""

import sys

from counts import Payment, with_counts
from quixstreams import Application, State


def count(payment: Payment, card: State) -> Payment:
    counted, recent = with_counts(payment, card.get("recent", []))
    card.set("recent", recent)
    return counted


def application(broker: str, source: str, target: str) -> Application:
    app = Application(
        broker_address=broker,
        consumer_group=f"{source}-velocity",
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",  # or a restart would count some payments twice
        state_dir="velocity-state",
        commit_interval=0.1,  # streamnb sees a payment only once it is committed
    )
    payments = app.dataframe(app.topic(source))
    payments.group_by("card").apply(count, stateful=True).to_topic(app.topic(target))
    return app


if __name__ == "__main__":
    application(*sys.argv[1:]).run()
