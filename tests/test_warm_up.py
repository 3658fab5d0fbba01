"""After the warm-up, no event waits for the compiler."""

import logging
import subprocess
import sys

import pytest

from streamnb.compiled import jit, notice

SCRIPT = """
import gc
from streamnb.compiled import jit
from streamnb.warm_up import warm_up
from tests.model.test_decision import FEATURES, mixed
from tests.support import Stream

def compiled():
    kernels = [each for each in gc.get_objects() if type(each) is jit._Cached]
    return {(each.py_func.__module__, each.py_func.__name__, str(types))
            for each in kernels for types in each.signatures}

def feed(features, **sections):
    before = compiled()
    Stream(features, **sections).feed(mixed(3000))
    assert compiled() == before, [name for _, name, _ in compiled() - before]

text = {name: kind for name, kind in FEATURES.items() if "text" in str(kind)}
warm_up(Stream(text).config)
feed(text)
print(*{module.rpartition(".")[2] for module, _, _ in compiled()})
warm_up()
for sections in {}, {"output": {"explain": 3}}, {"model": {"refine": False}}:
    feed(FEATURES, **sections)
"""


def test_a_config_warms_up_its_own_kernels_and_no_config_all():
    for_text = set(subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split())
    assert {"multinomial", "tokens"} <= for_text
    assert for_text.isdisjoint({"gaussian", "bernoulli", "forest", "explain", "rules"})


@pytest.mark.parametrize("can_cache, says", [(True, "skip this"), (False, "NUMBA_CACHE_DIR")])
def test_compiling_is_announced_with_what_later_starts_will_do(monkeypatch, can_cache, says):
    def double(x):
        return 2 * x

    lines, handler = [], logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    monkeypatch.setattr(notice, "log", logging.Logger("notice"))
    notice.log.addHandler(handler)
    monkeypatch.setattr(jit._notice, "_due", 0.0)
    monkeypatch.setattr(jit._notice, "can_cache", can_cache)
    double.__module__ = jit.__name__  # other libraries' functions are passed over
    assert jit._compiled(double)(2) == 4
    assert len(lines) == 1 and says in lines[0]
