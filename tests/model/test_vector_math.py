"""Our exp and log against the C library's."""

import math

import numpy as np
import pytest
from numba import njit

from streamnb.compiled import vector_math

exp, log = njit(lambda x: vector_math.exp(x)), njit(lambda x: vector_math.log(x))

RANDOM = np.random.default_rng(0)


def test_exp():
    for x in [0.0, -707.9, 709.0, *RANDOM.uniform(-700, 700, 2000), *RANDOM.normal(size=2000)]:
        assert exp(x) == pytest.approx(math.exp(x), rel=5e-16, abs=0)
    assert exp(-math.inf) == exp(-1e300) == 0


def test_log():
    for x in [1.0, 1e-307, 1e308, *np.exp(RANDOM.uniform(-700, 700, 2000)), *RANDOM.random(2000)]:
        assert log(x) == pytest.approx(math.log(x), rel=7e-16, abs=0)
