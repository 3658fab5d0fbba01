import asyncio
import socket
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import jsonschema
import pytest

from streamnb.config import load_config
from streamnb.errors import Fatal
from streamnb.http import routes
from streamnb.http.access import token_of
from streamnb.http.batcher import Batcher
from streamnb.http.predictor import MOST_EVENTS, Predictor
from streamnb.service.status import Status
from tests.http.support import FEATURES, QUESTIONS, TICKETS, ask, connection_to, unsourced
from tests.monitoring.running import get, scrape
from tests.support import Stream, config_of, encoded, write_config


@pytest.fixture(scope="module")
def stream():
    stream = Stream(FEATURES | {"user.age": "number"}, output={"explain": 2, "top_k": 2})
    stream.feed(TICKETS)
    return stream


@contextmanager
def serving(stream, token=None):
    predictor = Predictor(stream.config)
    predictor.use(stream.config, stream.snapshot().models())
    with routes.answering("127.0.0.1:0", token, predictor, None) as port:
        yield port


@pytest.fixture
def port(stream):
    with serving(stream) as port:
        yield port


def test_it_answers_what_the_engine_publishes(stream, port):
    published = unsourced(stream.feed(QUESTIONS))
    assert ask(port, QUESTIONS) == (200, published)
    assert ask(port, QUESTIONS[0]) == (200, published[0])
    assert ask(port, QUESTIONS[:1]) == (200, published[:1])
    assert ask(port, []) == (200, [])


def test_a_labelled_event_is_answered_and_not_learned(port):
    before = ask(port, QUESTIONS)
    assert ask(port, {"body": "new words", "label": "new"})[1]["label"] == "new"
    assert ask(port, QUESTIONS) == before


@pytest.mark.parametrize("event", [rb'{"body": "cut \ud83d"}', b'{"body": "x", "amount": NaN}'])
def test_a_list_reads_its_events_as_they_are_read_alone(port, event):
    status, alone = ask(port, event)
    assert (status, ask(port, b" [%b]" % event)) == (200, (200, [alone]))


@pytest.mark.parametrize(
    ("body", "status", "reason", "index"),
    [
        (b"", 400, "invalid_json", None),
        (b'[{"body": "x"}', 400, "invalid_json", None),
        (b'\0\0\0\0\1{"body": "x"}', 400, "invalid_json", None),
        (b'[{"body": "\xff"}]', 400, "invalid_utf8", None),
        (b"[" * 400_000 + b"]" * 400_000, 422, "too_deep", None),
        (b"null", 422, "wrong_type", None),
        ({"amount": "ten"}, 422, "wrong_type", None),
        ({"bdoy": "x"}, 422, "no_features", None),
        ([{"body": "x"}, None], 422, "wrong_type", 1),
        (b'[{"amount": 1e999}, 5]', 422, "out_of_range", 0),
        ([{"body": "x"}] * (MOST_EVENTS + 1), 413, "too_large", None),
        ({"body": "x" * routes.LARGEST_BODY}, 413, "too_large", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_event_gets_its_dead_letters_reason(port, body, status, reason, index):
    code, problem = ask(port, body)
    assert (code, problem["reason"], problem.get("index")) == (status, reason, index)
    counts = scrape(port)
    assert counts[f"api_bad_events_total/{reason}"] == counts[f"api_requests_total/{status}"] == 1


@pytest.mark.parametrize("taught", [0, 240])
def test_requests_that_come_together_are_answered_as_alone_in_one_pass(taught, monkeypatch):
    stream = Stream(FEATURES | {"meaning": "vector"}, events={"tenant": "channel"})
    stream.feed(TICKETS[:taught])
    predictor, passes = Predictor(stream.config), []
    predictor.use(stream.config, stream.models)
    odd = [{"channel": "web", "meaning": [1] * length} for length in (2, 3, 3)]
    odd += [{"channel": "web", "amount": "ten"}, {"body": "no tenant"}, b"{", QUESTIONS]
    bodies = [*map(encoded, QUESTIONS[:5] + odd + QUESTIONS[5:])]
    predict = predictor.predict_usable
    monkeypatch.setattr(predictor, "predict_usable", lambda x: passes.append(x) or predict(x))

    async def alone(body):
        return predictor.answer(body)

    async def at_once(answer):
        hung_up, *requests = (asyncio.create_task(answer(body)) for body in [bodies[0], *bodies])
        asyncio.get_running_loop().call_soon(hung_up.cancel)
        return list(map(repr, await asyncio.gather(*requests, return_exceptions=True)))

    assert asyncio.run(at_once(Batcher(predictor).answer)) == asyncio.run(at_once(alone))
    assert len(passes) == 1


def test_a_late_label_has_no_prediction():
    with serving(Stream(FEATURES, labels={"window": "1h"})) as port:
        status, problem = ask(port, [{"id": 1, "body": "x"}, {"id": 1, "label": "a"}])
    assert (status, problem["reason"], problem["index"]) == (422, "no_features", 1)


def test_it_lives_but_is_not_ready_until_it_has_a_model(stream):
    predictor = Predictor(stream.config)
    with routes.answering("127.0.0.1:0", None, predictor, Status()) as port:
        assert (get(port, "/livez")[0], get(port, "/readyz")[0]) == (200, 503)
        assert ask(port, QUESTIONS)[0] == 503
        predictor.use(stream.config, stream.snapshot().models())
        assert (get(port, "/readyz")[0], ask(port, QUESTIONS)[0]) == (200, 200)
        counts = scrape(port)
    assert (counts["api_model_examples"], counts["api_predictions_total"]) == (240, 10)
    page = (Path(__file__).parents[2] / "docs/http.md").read_text()
    names = {name.partition("/")[0] for name in counts if name.startswith("api_")}
    names = {name for name in names if not name.endswith(("_created", "_bucket", "_count", "_sum"))}
    assert [name for name in names if f"`streamnb_{name}`" not in page] == []


def test_the_token_guards_all_but_probes_and_metrics(stream):
    with serving(stream, "s3cret") as port:
        for wrong in "", "Bearer s3cre", "Basic s3cret", "Bearer s3crét":
            assert ask(port, QUESTIONS, Authorization=wrong)[0] == 401
        assert get(port, "/openapi.json")[0] == 401
        assert ask(port, QUESTIONS, Authorization="bearer s3cret", Host="api.example")[0] == 200
        assert {get(port, path)[0] for path in ("/livez", "/readyz", "/metrics")} == {200}


def test_without_a_token_the_host_header_must_be_loopback(port):
    hosts = {"localhost": 200, "[::1]:80": 200, "[::1]": 200, "page.example:80": 403}
    assert {host: ask(port, QUESTIONS, Host=host)[0] for host in hosts} == hosts


@pytest.mark.parametrize("listen", ["0.0.0.0:80", ":80", "[::]:80", "192.0.2.1:80", "a.example:80"])
def test_off_loopback_a_token_is_required(listen):
    with pytest.raises(Fatal, match=r"no api\.token"):
        token_of(config_of(FEATURES, api={"listen": listen}))
    assert token_of(config_of(FEATURES, api={"listen": listen, "token": "t"})) == "t"


def test_where_the_token_comes_from(tmp_path, monkeypatch):
    def token(given):
        return token_of(load_config(write_config(tmp_path, FEATURES, api={"token": given})))

    assert token_of(config_of(FEATURES)) is None
    (tmp_path / "token").write_text("from-a-file\n")
    assert token({"file": "token"}) == "from-a-file"
    with pytest.raises(Fatal, match="'API_TOKEN' is not set"):
        token({"env": "API_TOKEN"})
    monkeypatch.setenv("API_TOKEN", "")
    with pytest.raises(Fatal, match="expected ASCII"):
        token({"env": "API_TOKEN"})
    monkeypatch.setenv("STREAMNB_API__TOKEN", "1234")
    assert token({"env": "API_TOKEN"}) == "1234"
    assert "1234" not in repr(load_config(tmp_path / "streamnb.toml"))


def test_the_openapi_schema_describes_what_is_asked_and_answered(port):
    _, document = ask(port, None, "/openapi.json", "GET")
    operation = document["paths"]["/predict"]["post"]

    def fits(part, value):
        schema = part["content"]["application/json"]["schema"]
        validator = jsonschema.Draft202012Validator(schema | {"components": document["components"]})
        return validator.is_valid(value)

    good, bad = [QUESTIONS, {"user": {"age": 3}}], [[{"user": {"age": "old"}}], {}]
    for status, body in zip((200, 200, 422, 422), good + bad, strict=True):
        assert fits(operation["requestBody"], body) == (status == 200)
        assert fits(operation["responses"][str(status)], ask(port, body)[1])


def test_idle_connections_make_room_and_a_busy_one_stays(stream, monkeypatch):
    monkeypatch.setattr(routes, "MOST_CONNECTIONS", 4)
    with serving(stream) as port, closing(connection_to(port)) as busy, ExitStack() as stack:
        idle = []
        for _ in range(10):
            busy.request("POST", "/predict", encoded(QUESTIONS[0]))
            response = busy.getresponse()
            assert response.status == 200 and response.read()
            idle.append(stack.enter_context(socket.create_connection(("127.0.0.1", port), 20)))
        assert [each.recv(1) for each in idle[:7]] == [b""] * 7
        assert scrape(port)["api_dropped_connections_total"] >= 7


def test_a_body_that_never_comes_and_bytes_that_are_no_http(port, monkeypatch, caplog):
    monkeypatch.setattr(routes, "LONGEST_UPLOAD", 0.05)
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
    requests = {
        head + b"\r\n{": b"408",
        head + b"Content-Encoding: gzip\r\n\r\nno gzip!!": b"400",
        b"hello\r\n\r\n": b"400",
    }
    for request, status in requests.items():
        with socket.create_connection(("127.0.0.1", port), 20) as connection:
            connection.sendall(request)
            assert connection.recv(100).split()[1] == status
    assert [record for record in caplog.records if record.exc_info] == []


def test_a_port_that_is_taken(stream, port):
    taken = routes.answering(f"127.0.0.1:{port}", None, Predictor(stream.config), None)
    with pytest.raises(Fatal, match=r"api\.listen"), taken:
        pass
