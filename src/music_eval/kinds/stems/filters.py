"""The distortion filters of BSS Eval: least squares from references to estimates, once a song."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.io.audio import Audio

TAPS = 512
_FFT_SIZE = 4096
_HOP = _FFT_SIZE - TAPS
_BLOCKS_AT_ONCE = 24
# A channel that others explain but for this share of its energy repeats them, as in dual mono.
_DEPENDENT = 1e-13
# Added to the diagonal, each in turn, while rounding makes the equations singular.
_RIDGES = (0.0, *np.logspace(-14, -4, 11))


def stacked(signals: Sequence[Audio], start: int, stop: int) -> FloatArray:
    """Return every channel of every signal as a row, with silence beyond a signal's end."""
    return np.concatenate([audio.read_padded(start, stop, dtype=np.float64) for audio in signals])


def correlations(references: Sequence[Audio], estimates: Sequence[Audio]) -> FloatArray:
    """Return Σ x_i[n] z_j[n + lag] over the whole song, of shape (`TAPS` lags, i, j).

    x is the references' channels, and z is those followed by the estimates' channels.
    """
    inputs = sum(audio.channels for audio in references)
    signals, frames = [*references, *estimates], max(audio.frames for audio in references)
    total = np.zeros((_FFT_SIZE // 2 + 1, inputs, sum(a.channels for a in signals)), complex)
    for start in range(0, frames, _BLOCKS_AT_ONCE * _HOP):
        blocks = min(_BLOCKS_AT_ONCE, -((start - frames) // _HOP))
        samples = stacked(signals, start, start + blocks * _HOP + TAPS)
        # Each block of x meets itself and the TAPS frames after it, so no lag wraps around.
        long = sliding_window_view(samples, _FFT_SIZE, axis=1)[:, ::_HOP]
        short = long[:inputs].copy()
        short[..., _HOP:] = 0
        left = np.ascontiguousarray(np.fft.rfft(short).transpose(2, 0, 1))
        right = np.ascontiguousarray(np.fft.rfft(long).transpose(2, 0, 1))
        total += np.conjugate(left, out=left) @ right.transpose(0, 2, 1)
    return np.fft.irfft(total, axis=0)[:TAPS]


def _levinson(auto: FloatArray, cross: FloatArray) -> FloatArray:
    """Solve Σ_l auto[k − l] @ x[l] = cross[k], where auto[−k] is auto[k] transposed.

    This is Whittle's recursion. It never builds the matrix, which for four stereo stems takes
    134 MB. Raises `LinAlgError` unless the equations are positive definite.
    """
    taps, width, outputs = cross.shape
    size = taps * width
    history = np.ascontiguousarray(auto[:0:-1].transpose(1, 0, 2)).reshape(width, size - width)
    # The forward predictor grows from the top of its array, and the backward one from the bottom.
    forward, backward = np.zeros((size, width)), np.zeros((size, width))
    forward[:width] = backward[-width:] = np.eye(width)
    forward_error = backward_error = auto[0]
    solution = np.zeros((size, outputs))
    solution[:width] = np.linalg.solve(auto[0], cross[0])
    for order in range(1, taps):
        known, grown = order * width, (order + 1) * width
        row = history[:, -known:]
        mismatch = row @ forward[:known]
        forward_step = np.linalg.solve(backward_error, mismatch)
        backward_step = np.linalg.solve(forward_error, mismatch.T)
        correction = backward[-grown:] @ forward_step
        backward[-grown:] -= forward[:grown] @ backward_step
        forward[:grown] -= correction
        forward_error = forward_error - mismatch.T @ forward_step
        backward_error = backward_error - mismatch @ backward_step
        np.linalg.cholesky(backward_error)
        residual = cross[order] - row @ solution[:known]
        solution[:grown] += backward[-grown:] @ np.linalg.solve(backward_error, residual)
    return solution.reshape(taps, width, outputs)


def _independent(products: FloatArray) -> list[int]:
    """Return the channels that are neither silent nor a mix of earlier ones."""
    rest, kept = products.copy(), []
    for channel in range(len(products)):
        if rest[channel, channel] > _DEPENDENT * products[channel, channel]:
            kept.append(channel)
            rest -= np.outer(rest[channel] / rest[channel, channel], rest[channel])
    return kept


def fit_filters(auto: FloatArray, cross: FloatArray) -> FloatArray:
    """Return the filters (taps, inputs, outputs) that best make the outputs from the inputs.

    `auto` and `cross` are the inputs' `correlations` with themselves and with the outputs.
    """
    kept = _independent(auto[0])
    equations, filters = auto[:, kept][:, :, kept], np.zeros_like(cross)
    products = (equations[0] + equations[0].T) / 2
    for ridge in _RIDGES:
        equations[0] = products + np.diag(np.finfo(float).eps + ridge * np.diag(products))
        with contextlib.suppress(np.linalg.LinAlgError):
            filters[:, kept] = _levinson(equations, cross[:, kept])
            return filters
    raise ArithmeticError("the correlations are not those of any signal")
