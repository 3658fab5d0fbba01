"""`streamnb api` runs on the rights that docs/http.md lists."""

import pytest

from tests.harness import Deployment
from tests.harness.deployment import CLIENTS
from tests.http.support import FEATURES, QUESTIONS, TICKETS, ask, port_of, unsourced

pytestmark = pytest.mark.kafka


def test_reading_two_topics_is_enough(secured, tmp_path):
    api = {"listen": "127.0.0.1:0"}
    with Deployment(secured.cluster.bootstrap, tmp_path, FEATURES, api=api) as service:
        service.start()
        service.send(TICKETS + QUESTIONS)
        rights = [("topic", f"{service.name}-{name}", "read") for name in ("model", "checkpoints")]
        login = secured.user(*rights)
        apis = [service.launch("api", worker=c, kafka=login | {"client": c}) for c in CLIENTS]
        service.drain()
        published = unsourced(service.predictions())
        for api in apis:
            service.wait_for_log(api, "Following a model")
            port = port_of(api)
            service.wait_for(lambda port=port: ask(port, QUESTIONS) == (200, published))
            api.stop()
            assert "error" not in api.log
