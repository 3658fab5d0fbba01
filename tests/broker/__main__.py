"""`make kafka`: a throwaway broker on 127.0.0.1:9092, until Ctrl-C."""

import signal
import sys
from contextlib import suppress

from tests.broker.cluster import Cluster, is_free
from tests.broker.jars import Unavailable
from tests.broker.settings import VERSION

PORT = 9092


def main() -> None:
    if not is_free(PORT):
        sys.exit(f"Port {PORT} of 127.0.0.1 is taken. Is a broker running already?")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    print(f"Starting Apache Kafka {VERSION} ...", flush=True)
    try:
        with suppress(KeyboardInterrupt), Cluster(ports=[PORT]) as cluster:
            print(f"Its log is {cluster.nodes[0].log}")
            print(
                f"Ready on {cluster.bootstrap}. Ctrl-C stops it and deletes its data.", flush=True
            )
            signal.pause()
    except (Unavailable, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
