"""After the warm-up, no event waits for the compiler."""

import subprocess
import sys

SCRIPT = """
import gc
from streamnb.warm_up import warm_up
from tests.model.test_decision import FEATURES, mixed
from tests.support import Stream

def compiled():
    kernels = [each for each in gc.get_objects() if type(each).__name__ == "CPUDispatcher"]
    return {(each.py_func.__name__, str(types)) for each in kernels for types in each.signatures}

warm_up()
before = compiled()
for sections in {}, {"output": {"explain": 3}}, {"model": {"refine": False}}:
    Stream(FEATURES, **sections).feed(mixed(300))
print(len(before), *sorted(name for name, _ in compiled() - before))
"""


def test_every_type_of_feature_runs_on_what_has_been_compiled():
    count, *later = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split()
    assert int(count) > 20
    assert later == []
