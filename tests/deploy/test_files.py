"""What can be checked of `deploy/` without a container engine or a cluster."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from streamnb.config import load_config
from streamnb.errors import Fatal
from streamnb.http.access import token_of
from streamnb.service.shutdown import GRACE
from tests.broker.settings import VERSION
from tests.monitoring.running import prometheus_tool, tool

DEPLOY = Path(__file__).parents[2] / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE_ENV = dict(re.findall(r"(\w+)=(\S+)", DOCKERFILE.partition("\nENV ")[2]))
PORT = int(IMAGE_ENV["STREAMNB_HTTP__LISTEN"].rpartition(":")[2])
API_PORT = int(IMAGE_ENV["STREAMNB_API__LISTEN"].rpartition(":")[2])


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def compose():
    docker = shutil.which("docker")
    if docker and not subprocess.run([docker, "compose"], capture_output=True).returncode:
        return docker, "compose"
    return (tool("docker-compose", "install Docker Compose 2 or later; no engine is needed"),)


def test_prometheus_accepts_its_config_and_every_alert_passes_its_test():
    promtool, cases = prometheus_tool("promtool"), sorted(Path(__file__).parent.glob("*_test.yml"))
    run(promtool, "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run(promtool, "test", "rules", *cases)
    alerts = re.findall(r"alert: (\w+)", (DEPLOY / "prometheus/alerts.yml").read_text())
    assert re.findall(r'alertname="(\w+)"', "".join(map(Path.read_text, cases))) == alerts
    page = (DEPLOY.parent / "docs/monitoring.md").read_text()
    assert re.findall(r"^\| `(Streamnb\w+)`", page, re.MULTILINE) == alerts


def test_the_compose_stack_is_valid_and_open_to_this_machine_only():
    command = *compose(), "-f", DEPLOY / "compose.yaml", "--profile", "api"
    stack = run(
        *command, "config", "--format", "json", env=os.environ | {"STREAMNB_API__TOKEN": "t"}
    )
    services = json.loads(stack)["services"]
    assert {p["host_ip"] for each in services.values() for p in each["ports"]} == {"127.0.0.1"}
    mounts = [mount for each in services.values() for mount in each["volumes"]]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")
    kafka, worker = services["kafka"], services["streamnb"]
    assert kafka["image"] == f"apache/kafka:{VERSION}"
    bootstrap = worker["environment"]["STREAMNB_KAFKA__BOOTSTRAP_SERVERS"]
    assert f"://{bootstrap}" in kafka["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert f"streamnb:{PORT}" in (DEPLOY / "prometheus/prometheus.yml").read_text()
    api = services["api"]
    assert api["environment"] == worker["environment"] | {"STREAMNB_API__TOKEN": "t"}
    assert [port["target"] for port in api["ports"]] == [API_PORT]


def test_the_manifest_fits_the_schema_and_the_image(tmp_path, monkeypatch):
    resources = list(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))
    for resource in resources:
        kubernetes_validate.validate(resource, "1.37", strict=True)
    config_map, _, stateful_set, *_ = resources
    pod = stateful_set["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert pod["terminationGracePeriodSeconds"] > GRACE
    assert "\nUSER {runAsUser}:{runAsGroup}\n".format(**pod["securityContext"]) in DOCKERFILE
    assert container["ports"] == [{"name": "http", "containerPort": PORT}]

    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert f"\nWORKDIR {mounts['config']}\n" in DOCKERFILE
    assert Path(IMAGE_ENV["NUMBA_CACHE_DIR"]).is_relative_to(mounts["tmp"])
    for name in "STREAMNB_STATE__DIR", "STREAMNB_HTTP__LISTEN":
        monkeypatch.setenv(name, IMAGE_ENV[name])
    (tmp_path / "streamnb.toml").write_text(config_map["data"]["streamnb.toml"])
    for folder in tmp_path, DEPLOY:
        assert load_config(folder / "streamnb.toml").state_dir.is_relative_to(mounts["state"])


def test_the_apis_pods_fit_the_image_and_get_the_token_that_it_needs(monkeypatch):
    *_, service, deployment = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    template = deployment["spec"]["template"]
    (container,) = template["spec"]["containers"]
    assert service["spec"]["selector"] == template["metadata"]["labels"]
    assert container["ports"] == [{"name": "http", "containerPort": API_PORT}]
    monkeypatch.setenv("STREAMNB_API__LISTEN", IMAGE_ENV["STREAMNB_API__LISTEN"])
    with pytest.raises(Fatal, match=r"no api\.token"):
        token_of(load_config(DEPLOY / "streamnb.toml"))
    monkeypatch.setenv(container["env"][0]["name"], "t")
    assert token_of(load_config(DEPLOY / "streamnb.toml")) == "t"


def test_the_image_has_every_extra_that_a_command_can_need():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]
    for_python_only = {"dev", "river", "sklearn"}
    installed = re.search(r"'\.\[(.*)\]'", DOCKERFILE)[1].split(",")
    assert set(installed) == project["optional-dependencies"].keys() - for_python_only


def test_the_entrypoint_gives_numba_a_cache_that_it_uses(tmp_path):
    """With one kernel, which needs fused multiply-add. The generic x86 has no such instruction."""
    probe = tmp_path / "streamnb"
    probe.write_text(
        f"#!{sys.executable}\n"
        "from streamnb.compiled.jit import kernel\n"
        "from streamnb.model.bayes.tables.sums import two_product\n"
        "error = kernel(lambda a, b: two_product(a, b)[1])\n"
        "print(error(1 + 2**-30, 1 - 2**-30) == -2**-60, len(error.stats.cache_hits))"
    )
    probe.chmod(0o755)
    cpu = IMAGE_ENV["NUMBA_CPU_NAME"]
    assert f"RUN NUMBA_CPU_NAME={cpu} " in DOCKERFILE
    env = os.environ | {"NUMBA_CPU_NAME": cpu, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert run(probe, env=env | {"NUMBA_CACHE_DIR": tmp_path / "kernel"}) == "True 0\n"
    entrypoint = shutil.copy(DEPLOY / "entrypoint.sh", tmp_path)
    assert run("sh", entrypoint, env=env | {"NUMBA_CACHE_DIR": tmp_path / "copy"}) == "True 1\n"
