"""streamnb installs into a clean environment outside the checkout, and runs there."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    venv.create(folder / "venv")
    return folder


def install(clean, requirement):
    """Returns the files that were installed."""
    pip = sys.executable, "-m", "pip", "--python", clean / "venv/bin/python", "--quiet"
    run(*pip, "uninstall", "--yes", "streamnb", cwd=clean)
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement, cwd=clean)
    (package,) = clean.glob("venv/lib/*/site-packages/streamnb")
    installed = {str(path.relative_to(package)) for path in package.rglob("*.*")}
    lend_compiled_kernels(package)
    return installed


def lend_compiled_kernels(package):
    """They would take a minute to compile again. numba checks that they fit the source."""
    for cached in (ROOT / "streamnb").rglob("*.nb[ic]"):
        copy = package / cached.relative_to(ROOT / "streamnb")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(cached, copy)


def test_the_wheel_runs_the_demo(clean):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT, cwd=clean)
    (wheel,) = clean.glob("streamnb-*.whl")
    assert {"py.typed", "evaluation/page.css"} <= install(clean, wheel)
    assert "snapshot" in run(clean / "venv/bin/streamnb", "demo", cwd=clean)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url_runs_the_demo(clean):
    assert {"py.typed", "evaluation/page.css"} <= install(clean, f"git+{ROOT.as_uri()}")
    assert "snapshot" in run(clean / "venv/bin/streamnb", "demo", cwd=clean)
