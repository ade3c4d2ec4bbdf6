"""Small models of spectra and of samples, and their framing in NumPy."""

import numpy as np
import onnx

import raggedrnn as rr
from random_graphs import Builder, detector, plain_session

STATES = {"*_in": "*_out"}
DETECTOR = {"x": np.zeros((1, 6)), "rate": 16000}


def enhancer(size=32):
    """A GRU's mask on a spectrum [1, bins, 1, 2], with a trace of the spectrum before."""
    b, bins = Builder(), size // 2 + 1
    x, last = b.input(1, bins, 1, 2, name="spectrum"), b.input(1, bins, 1, 2, name="last_in")
    power = b("Reshape", b("ReduceL2", x, [3]), [1, 1, bins])
    weights = b.random(1, 24, bins, scale=0.2), b.random(1, 24, 8), b.random(1, 48)
    _, h = b("GRU", power, *weights, "", b.input(1, 1, 8, name="h_in"), outputs=2, hidden_size=8)
    mask = b("Reshape", b("Sigmoid", b("MatMul", h, b.random(8, bins))), [1, bins, 1, 1])
    y = b("Add", b("Mul", x, mask), b("Mul", last, b.random(bins, 1, 2, scale=0.1)))
    return onnx.shape_inference.infer_shapes(b.model(clean=y, last_out=x, h_out=h))


def one_node(kind, *shape, operands=()):
    b = Builder()
    return b.model(y=b(kind, b.input(*shape, name="x"), *operands))


def small_enhancer(**options):
    framing = rr.Stft(32, 8, "sqrt_hann")
    return rr.onnx.compile(enhancer(), state=STATES, framing=framing, **options)


def small_detector(**options):
    """It takes four samples, and gives four values."""
    return rr.onnx.compile(detector(), DETECTOR, state=STATES, framing=rr.Context(2), **options)


def hann(size):
    return np.hanning(size + 1)[:-1]


def enhanced(model, audio, size, hop, window):
    """By NumPy, and a model whose outputs after the first feed its inputs. Without the delay."""
    session = plain_session(model if isinstance(model, onnx.ModelProto) else onnx.load(model))
    signal, *states = session.get_inputs()
    feed = {each.name: np.zeros(each.shape, np.float32) for each in states}
    padded = np.pad(np.float64(audio), (size - hop, size))
    sums, weights = np.zeros((2, len(padded)))
    for start in range(0, len(padded) - size + 1, hop):
        x = np.fft.rfft(padded[start : start + size] * window)
        x = np.float32(np.stack([x.real, x.imag + 0.0], -1)).reshape(signal.shape)
        y, *carried = session.run(None, feed | {signal.name: x})
        feed = dict(zip(feed, carried, strict=True))
        sums[start : start + size] += window * np.fft.irfft(y.reshape(-1, 2) @ [1, 1j], size)
        weights[start : start + size] += window**2
    kept = slice(size - hop, size - hop + len(audio))
    return sums[kept] / weights[kept]


def decibels(actual, wanted):
    return 10 * np.log10(np.sum(np.float64(wanted) ** 2) / np.sum((actual - wanted) ** 2))
