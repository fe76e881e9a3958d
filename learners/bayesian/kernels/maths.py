"""exp, log and normal noise in float32, as polynomials that vectorise. libm's calls do not."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64
from numpy.polynomial import Chebyshev, Polynomial

from cuelab.learners import streams
from cuelab.learners.jit import inline, stage
from cuelab.learners.streams import GOLDEN, Array


def _fit(function: Callable[[Array], Array], degree: int, low: float, high: float) -> Any:
    """Coefficients, highest first, of the Chebyshev interpolant on [low, high]."""
    series = Chebyshev.interpolate(function, degree, domain=[low, high])
    return tuple(f32(c) for c in series.convert(kind=Polynomial).coef[::-1])


_EXP2 = _fit(np.exp2, 5, -0.5, 0.5)
_LOG = _fit(lambda x: np.log1p(x) / x, 7, 0.5**0.5 - 1, 2**0.5 - 1)
_SIN = _fit(lambda y: np.sin(np.sqrt(y) * np.pi / 2) / np.sqrt(y), 4, 0, 1)
_COS = _fit(lambda y: np.cos(np.sqrt(y) * np.pi / 2), 4, 0, 1)
_LOG_2 = np.log(2)
_LEAST, _ROOT_HALF, _ONE = (f32(x).view(i32) for x in (2**-60, 0.5**0.5, 1))

mix = inline(streams.mix)


@inline
def _horner(coefficients: Any, x: Any) -> Any:
    total = f32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@inline
def exp(x: Any) -> Any:
    """eˣ for x ≤ 0. It stops falling at 2⁻⁸⁰, which keeps products clear of slow denormals."""
    power = max(x * f32(1 / _LOG_2), f32(-80))
    whole = np.rint(power)
    return i32(f32(_horner(_EXP2, power - whole)).view(i32) + (i32(whole) << 23)).view(f32)


@inline
def log(x: Any) -> Any:
    """log x for x > 0."""
    bits = f32(x).view(i32)
    power = i32(i32(bits - _ROOT_HALF) >> 23)
    rest = i32(bits - (power << 23)).view(f32) - f32(1)
    return rest * _horner(_LOG, rest) + f32(power) * f32(_LOG_2)


@inline
def _in_order(bits: Any) -> Any:
    """Turns a float's bits into an integer that sorts as the float does, and back."""
    return i32(bits ^ (i32(bits >> 31) & 0x7FFFFFFF))


@inline
def largest(row: Array) -> Any:
    """The maximum, through integers: a loop over floats does not vectorise."""
    top = i32(-(2**31))
    for i in range(len(row)):
        top = max(top, _in_order(f32(row[i]).view(i32)))
    return i32(_in_order(top)).view(f32)


@inline
def sound(weight: Any) -> Any:
    """A weight forced above 0 and up to 1, even from NaN. Resampling turns weights into indices."""
    return i32(min(max(f32(weight).view(i32), _LEAST), _ONE)).view(f32)


@inline
def child(key: Any, purpose: int) -> Any:
    """The key of a new stream, unrelated to the draws of `key`."""
    return mix(~key + u64(purpose) * GOLDEN)


@inline
def uniform(key: Any, index: int) -> Any:
    """Draw `index` of the stream `key`, strictly between 0 and 1."""
    return (np.int64(mix(key + u64(index) * GOLDEN) >> u64(12)) + 0.5) * 2.0**-52


@stage
def add_noise(row: Array, sd: Any, key: Any, bits: Array) -> None:
    """Add N(0, sd²) to a row of even length. Each 64 bits give two normals, by Box and Muller."""
    half = len(row) // 2
    for i in range(half):
        bits[i] = mix(key)
        key += GOLDEN
    words = bits.view(u32)
    first, second, radii, angles = row[:half], row[half:], words[:half], words[half:]
    for i in range(half):
        radius = sd * np.sqrt(
            f32(-2) * log((f32(i32(radii[i] >> u32(1))) + f32(0.5)) * f32(2.0**-31))
        )
        # The angle covers half a circle, and its lowest bit chooses which half.
        radius = u32(f32(radius).view(u32) ^ (angles[i] << u32(31))).view(f32)
        x = f32(i32(angles[i])) * f32(2.0**-31)
        first[i] += radius * x * _horner(_SIN, x * x)
        second[i] += radius * _horner(_COS, x * x)


@stage
def fill(row: Array, value: Any) -> None:
    for i in range(len(row)):
        row[i] = value


@stage
def copy(source: Array, target: Array) -> None:
    for i in range(len(target)):
        target[i] = source[i]
