"""exp, log and sums in a form that the compiler can spread over a CPU's vector lanes.

A call to the C library keeps a loop over classes scalar, and costs five times as much. These are
right to about one unit in the last place, and give the same bits on every machine.
"""

import math

import numpy as np

from streamnb.compiled.arrays import Floats, Singles
from streamnb.compiled.intrinsics import larger, multiply_add, reinterpret
from streamnb.compiled.jit import helper, inlined, reduction

FEW_CLASSES = 6
"""With fewer, a loop over the classes is too short for vectors, and is best the outer one."""

_LN2 = math.log(2)
_LN2_REST = 2.3190468138462996e-17  # ln 2, less the double above
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a whole number, and the bias, in the low bits
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ARTANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
_MANTISSA_BITS = np.uint64(52)
_MANTISSA = np.uint64(2**52 - 1)
_ONE, _ROOT_OF_HALF, _TWO_TO_52 = np.array([1.0, math.sqrt(0.5), 2.0**52]).view(np.uint64)


@inlined
def exp(x: float) -> float:
    """For x up to 709. Below -708 it gives 0."""
    rounded = multiply_add(x, 1 / _LN2, _ROUNDER)
    power = rounded - _ROUNDER
    rest = multiply_add(-power, _LN2_REST, multiply_add(-power, _LN2, x))
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = multiply_add(series, rest, coefficient)
    result: float = series * reinterpret(reinterpret(rounded) << _MANTISSA_BITS)
    return result if x > -708 else 0.0


@inlined
def log(x: float) -> float:
    """For finite x from 1e-307. With x = m·2^e and m near 1, ln m = 2·artanh((m - 1) / (m + 1))."""
    bits = reinterpret(x) + (_ONE - _ROOT_OF_HALF)
    exponent = reinterpret((bits >> _MANTISSA_BITS) | _TWO_TO_52) - (2.0**52 + 1023)
    mantissa = reinterpret((bits & _MANTISSA) + _ROOT_OF_HALF)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _ARTANH_SERIES:
        series = multiply_add(series, ratio * ratio, coefficient)
    result: float = multiply_add(exponent, _LN2, ratio * series)
    return result


@reduction
def total(values: Floats) -> float:
    result = 0.0
    for k in range(len(values)):
        result += values[k]
    return result


@reduction
def dot(first: Floats | Singles, second: Floats | Singles) -> float:
    result = 0.0
    for k in range(len(first)):
        result += first[k] * second[k]
    return result


@reduction
def largest(values: Floats) -> float:
    result = -np.inf
    for k in range(len(values)):
        result = larger(result, values[k])
    return result


@helper
def _normalise(logits: Floats, shares: Floats) -> tuple[float, float]:
    highest = largest(logits)
    for k in range(len(logits)):
        shares[k] = logits[k] - highest
    for k in range(len(shares)):
        shares[k] = exp(shares[k])
    denominator = total(shares)
    inverse = 1 / denominator
    for k in range(len(shares)):
        shares[k] *= inverse
    return highest, denominator


@inlined
def softmax(logits: Floats, shares: Floats) -> float:
    """Fills `shares`, which may be `logits` itself. Returns the log of the denominator."""
    highest, denominator = _normalise(logits, shares)
    return highest + log(denominator)
