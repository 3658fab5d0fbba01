"""MOA's streaming random patches (SRP), run by Java from the jar that CapyMOA ships."""

import csv
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import PEERS_PYTHON
from tests.datasets import FEATURES, LOAD

_TREES = 30


def streaming_random_patches(name: str) -> dict[str, float]:
    """The accuracy and the µs per event, as MOA measures them."""
    (jar,) = PEERS_PYTHON.parents[1].glob("lib/*/site-packages/capymoa/jar/moa.jar")
    task = (
        f"EvaluateInterleavedTestThenTrain -l (meta.StreamingRandomPatches -s {_TREES})"
        " -s (ArffFileStream -f rows.arff) -f 1000000 -q 1000000 -d figures.csv"
    )
    with TemporaryDirectory() as folder:
        Path(folder, "rows.arff").write_text(_arff(name))
        command = ["java", "-XX:+UseSerialGC", "-cp", str(jar), "moa.DoTask", task]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        *_, last = csv.DictReader(Path(folder, "figures.csv").read_text().splitlines())
    seconds = float(last["evaluation time (cpu seconds)"])
    return {
        "accuracy": float(last["classifications correct (percent)"]) / 100,
        "micros": seconds / float(last["classified instances"]) * 1e6,
    }


def _arff(name: str) -> str:
    """Categories and classes go by number, so that none needs quoting."""
    events, header, columns = LOAD[name](), [f"@relation {name}"], []
    for field, kind in (FEATURES[name] | {"label": "category"}).items():
        values, domain = [event[field] for event in events], "numeric"
        if kind == "category":
            codes = {value: f"v{n}" for n, value in enumerate(sorted(set(values)))}
            values, domain = [codes[value] for value in values], f"{{{','.join(codes.values())}}}"
        header.append(f"@attribute {field} {domain}")
        columns.append(["?" if value is None else str(value) for value in values])
    return "\n".join([*header, "@data", *map(",".join, zip(*columns, strict=True)), ""])
