import http.client
import re
from contextlib import closing

from streamnb.demo.tickets import Tickets, unlabelled
from tests.monitoring.running import until
from tests.support import encoded, strict_json

FEATURES = {"body": "text", "amount": "number", "channel": "category"}
TICKETS = Tickets(0).take(240)
QUESTIONS = unlabelled(Tickets(1).take(10))


def connection_to(port):
    return http.client.HTTPConnection("127.0.0.1", port, timeout=20)


def ask(port, body, path="/predict", method="POST", **headers):
    """The status, and the answer's JSON."""
    with closing(connection_to(port)) as connection:
        connection.request(method, path, encoded(body), headers)
        response = connection.getresponse()
        return response.status, strict_json(response.read())


def unsourced(predictions):
    return [{key: value for key, value in each.items() if key != "source"} for each in predictions]


def port_of(process):
    return int(until(lambda: re.search(r"Listening on 127.0.0.1:(\d+)", process.log))[1])
