"""The packages form layers: none imports one that imports it."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import streamnb

ROOT = Path(streamnb.__file__).parent


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_package_imports_one_that_imports_it():
    imports = defaultdict(set)
    for path in ROOT.rglob("*.py"):
        package = path.relative_to(ROOT).parts[0].removesuffix(".py")
        names = (name.split(".") for name in imported_by(path))
        imports[package] |= {name[1] for name in names if name[0] == "streamnb"} - {package}
    order = list(TopologicalSorter(imports).static_order())  # its error names a cycle
    assert order.index("model") < order.index("pipeline") < order.index("service")
