"""Apache Kafka's jars, fetched once through Maven."""

import fcntl
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tests.broker.settings import VERSION

CACHE = Path.home() / ".cache" / "streamnb"

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>streamnb</groupId><artifactId>broker</artifactId><version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


class Unavailable(Exception):
    """This machine cannot run a broker. The message says what to install."""


def class_path() -> str:
    """The Java class path of a broker."""
    return str(fetched(f"kafka-{VERSION}", _fetch_kafka) / "*")


def fetched(name: str, fetch: Callable[[Path], None]) -> Path:
    """A folder of the cache. If it is not there, `fetch` makes `jars` in the folder it is given."""
    _require("java")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / name).exists():
            print(f"Fetching {name} through Maven, once, into {CACHE}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                fetch(Path(scratch))
                Path(scratch, "jars").rename(CACHE / name)
    return CACHE / name


def maven(folder: Path, *arguments: str) -> None:
    _require("mvn")
    done = subprocess.run(
        ["mvn", "-B", "-q", *arguments], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise Unavailable(f"Maven could not fetch the jars:\n{done.stdout[:2000]}")


def compile_plugins(folder: Path) -> None:
    """Compile the classes in `plugins/`, for a `Cluster` to load from this folder."""
    _require("javac")
    sources = Path(__file__).with_name("plugins").glob("*.java")
    subprocess.run(["javac", "-proc:none", "-cp", class_path(), "-d", folder, *sources], check=True)


def _require(program: str) -> None:
    if shutil.which(program) is None:
        raise Unavailable(
            f"Running Apache Kafka from its jars needs `{program}`. Install a JDK, 17 or later, "
            "and Maven (Debian: apt install default-jdk-headless maven; macOS: brew install maven)."
        )


def _fetch_kafka(folder: Path) -> None:
    (folder / "pom.xml").write_text(_POM)
    maven(folder, "dependency:copy-dependencies", "-DoutputDirectory=jars")
