"""Trains the project's two networks, and converts MNIST and CIFAR-10 to `.npy`.

It needs numpy and onnx. `docs/cnn.md` gives the commands.
"""

import argparse
import gzip
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Labelled = tuple[Array, Array]
"""Float32 images in NCHW order, and their classes."""

BATCH = 64
WEIGHT_DECAY = 0.05
CIFAR_NORMALISATIONS = {
    "a": ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "b": ([0.4914, 0.4822, 0.4465], [0.2023, 0.1994, 0.2010]),
}


@dataclass
class Layer:
    """A convolution and its activation. A kernel as large as its input is a dense layer."""

    maps: int
    kernel: int
    activation: Literal["relu", "square", "none"]
    stride: int = 1
    pad: int = 0

    def initialise(self, channels: int, rng: np.random.Generator) -> None:
        reads = channels * self.kernel**2
        gain = 2.0 if self.activation == "relu" else 0.3
        self.weights = rng.normal(0, math.sqrt(gain / reads), (reads, self.maps))
        self.weights = self.weights.astype(np.float32)
        self.bias = np.zeros(self.maps, np.float32)

    def forward(self, x: Array) -> Array:
        """From NHWC to NHWC. It keeps what `backward` needs."""
        x = np.pad(x, [(0, 0), (self.pad,) * 2, (self.pad,) * 2, (0, 0)])
        windows = sliding_window_view(x, (self.kernel,) * 2, (1, 2))
        windows = windows[:, :: self.stride, :: self.stride]
        self.padded, self.patches = x.shape, windows.reshape(-1, len(self.weights))
        z: Array = self.patches @ self.weights + self.bias
        z = z.reshape(*windows.shape[:3], self.maps)
        self.slope: Array | float = 1.0
        if self.activation == "square":
            self.slope = 2 * z
            return np.square(z)
        if self.activation == "relu":
            self.slope = z > 0
            return np.maximum(z, 0)
        return z

    def backward(self, gradient: Array) -> list[Array]:
        """The gradients of the weights and the bias, from that of the result."""
        self.delta = gradient * self.slope
        rows = self.delta.reshape(-1, self.maps)
        return [self.patches.T @ rows, rows.sum(0)]

    def input_gradient(self) -> Array:
        count, side = self.delta.shape[:2]
        patches: Array = self.delta.reshape(-1, self.maps) @ self.weights.T
        patches = patches.reshape(count, side, side, -1, self.kernel, self.kernel)
        if side == 1:
            gradient = patches[:, 0, 0].transpose(0, 2, 3, 1)
        else:
            gradient = np.zeros(self.padded, np.float32)
            for i, j in np.ndindex(self.kernel, self.kernel):
                under = gradient[:, i :: self.stride, j :: self.stride]
                under[:, :side, :side] += patches[..., i, j]
        inner = slice(self.pad, self.padded[1] - self.pad)
        return gradient[:, inner, inner]


def logits(layers: Sequence[Layer], images: Array) -> Array:
    x = images.transpose(0, 2, 3, 1)
    for layer in layers:
        x = layer.forward(x)
    return x[:, 0, 0]


def train(layers: Sequence[Layer], data: Labelled, epochs: int, rate: float) -> None:
    """Cross-entropy by AdamW, at a rate that falls along a cosine."""
    (images, labels), rng = data, np.random.default_rng(0)
    channels = [images.shape[1], *(layer.maps for layer in layers)]
    for layer, sources in zip(layers, channels):
        layer.initialise(sources, rng)
    parameters = [p for layer in layers for p in (layer.weights, layer.bias)]
    moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
    order = np.concatenate([rng.permutation(len(labels)) for _ in range(epochs)])
    batches = np.array_split(order, len(order) // BATCH)
    for step, batch in enumerate(batches, 1):
        z = logits(layers, images[batch])
        error = np.exp(z - z.max(1, keepdims=True))
        error /= error.sum(1, keepdims=True)
        error[np.arange(len(batch)), labels[batch]] -= 1
        gradient = error[:, None, None] / len(batch)
        gradients: list[Array] = []
        for layer in reversed(layers):
            gradients = layer.backward(gradient) + gradients
            if layer is not layers[0]:
                gradient = layer.input_gradient()
        now = rate * (1 + math.cos(math.pi * step / len(batches))) / 2
        unbiased = math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        for p, g, (mean, square) in zip(parameters, gradients, moments):
            mean += 0.1 * (g - mean)
            square += 0.001 * (g * g - square)
            p -= now * (unbiased * mean / (np.sqrt(square) + 1e-8) + WEIGHT_DECAY * p)


def export(layers: Sequence[Layer], shape: Sequence[int], path: Path) -> None:
    """Writes the nodes that PyTorch would."""
    nodes: list[onnx.NodeProto] = []
    tensors: list[onnx.TensorProto] = []

    def add(op: str, name: str, inputs: list[str], **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    x, flat = "input", False
    for i, layer in enumerate(layers, 1):
        weights, names = layer.weights.T, [f"weight{i}", f"bias{i}"]
        if layer.padded[1] == layer.kernel:
            x, flat = x if flat else add("Flatten", "flatten", [x]), True
            x = add("Gemm", f"dense{i}", [x, *names], transB=1)
        else:
            weights = weights.reshape(layer.maps, -1, layer.kernel, layer.kernel)
            strides, pads = [layer.stride] * 2, [layer.pad] * 4
            x = add("Conv", f"conv{i}", [x, *names], strides=strides, pads=pads)
        tensors.append(numpy_helper.from_array(weights, names[0]))
        tensors.append(numpy_helper.from_array(layer.bias, names[1]))
        if layer.activation == "relu":
            x = add("Relu", f"relu{i}", [x])
        elif layer.activation == "square":
            x = add("Mul", f"square{i}", [x, x])
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", *dims])]
        for name, dims in [("input", shape), (x, [layers[-1].maps])]
    ]
    graph = helper.make_graph(nodes, path.stem, ports[0], ports[1], tensors)
    opset = [helper.make_opsetid("", 17)]
    model = helper.make_model(graph, opset_imports=opset, ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)


def report(layers: Sequence[Layer], test: Labelled) -> None:
    right = logits(layers, test[0]).argmax(1) == test[1]
    print(f"{right.mean():.2%} of {len(right)} test images are right")


def shapes(count: int, seed: int) -> Labelled:
    """Noisy 16 x 16 drawings in [0, 1]: a disc, a ring, a frame, a cross, a triangle."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 5

    def draw(low: float, high: float) -> Array:
        return rng.uniform(low, high, (count, 1, 1))

    radius, turn = draw(4.0, 6.0), draw(-0.25, 0.25)
    row, column = np.mgrid[:16, :16]
    point = column - draw(6.0, 9.0) + 1j * (row - draw(6.0, 9.0))
    point = point * np.exp(1j * turn)
    x, y = np.abs(point.real), np.abs(point.imag)
    # Each is negative inside its shape, and changes by about 1 a pixel.
    distances = [
        np.abs(point) - radius,
        np.abs(np.abs(point) - radius) - 0.8,
        np.abs(np.maximum(x, y) - radius) - 0.8,
        np.maximum(np.minimum(x, y) - 1, np.maximum(x, y) - radius),
        np.maximum(point.imag, 0.87 * x - 0.5 * point.imag) - 0.6 * radius,
    ]
    ink = np.clip(0.5 - np.array(distances)[labels, np.arange(count)], 0, 1)
    images = 0.1 + ink * draw(0.6, 0.9) + rng.normal(0, 0.08, ink.shape)
    return np.clip(images, 0, 1)[:, None].astype(np.float32), labels


def read_bytes(path: Path, skip: int = 0) -> Array:
    data = path.read_bytes()
    data = gzip.decompress(data) if path.suffix == ".gz" else data
    return np.frombuffer(data, np.uint8, offset=skip)


def mnist(images: Path, split: str) -> Labelled:
    pixels = read_bytes(images / f"mnist/{split}-images-idx3-ubyte.gz", 16)
    labels = read_bytes(images / f"mnist/{split}-labels-idx1-ubyte.gz", 8)
    return pixels.reshape(-1, 1, 28, 28) / np.float32(255), labels


def cifar(batch: Path, normalisation: str) -> Labelled:
    records = read_bytes(batch).reshape(-1, 1 + 3 * 32 * 32)
    mean, std = np.array(CIFAR_NORMALISATIONS[normalisation])[..., None, None]
    images = (records[:, 1:].reshape(-1, 3, 32, 32) / 255 - mean) / std
    return images.astype(np.float32), records[:, 0]


def save(data: Labelled, stem: Path) -> None:
    np.save(f"{stem}.npy", data[0])
    np.save(f"{stem}-labels.npy", data[1].astype(np.int64))


def make_demo(out: Path) -> None:
    layers = [
        Layer(8, 5, "relu", stride=2, pad=2),
        Layer(16, 3, "relu", stride=2, pad=1),
        Layer(5, 4, "none"),
    ]
    images, labels = shapes(10_000, seed=1)
    train(layers, (images, labels), epochs=8, rate=0.01)
    report(layers, shapes(2_000, seed=2))
    export(layers, images.shape[1:], out / "shapes.onnx")
    np.save(out / "shapes-train.npy", images[:60])
    save(shapes(5, seed=2), out / "shapes-test")


def make_cryptonets(images: Path, out: Path) -> None:
    layers = [
        Layer(5, 5, "square", stride=2, pad=1),
        Layer(100, 13, "square"),
        Layer(10, 1, "none"),
    ]
    train(layers, mnist(images, "train"), epochs=10, rate=0.002)
    report(layers, mnist(images, "t10k"))
    export(layers, (1, 28, 28), out / "cryptonets.onnx")


def make_inputs(images: Path, out: Path) -> None:
    sets = {"mnist": (mnist(images, "train"), mnist(images, "t10k"))}
    for name in CIFAR_NORMALISATIONS:
        sets[f"cifar-{name}"] = (
            cifar(images / "cifar10/data_batch_1.bin.gz", name),
            cifar(images / "cifar10/test_batch.bin", name),
        )
    for name, (training, test) in sets.items():
        for split, (x, y), count in [
            ("train", training, 500),
            ("test", test, 100),
            ("test", test, 10_000),
        ]:
            save((x[:count], y[:count]), out / f"{name}-{split}{count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["demo", "cryptonets", "inputs"])
    parser.add_argument("--out", type=Path, required=True, help="a folder")
    parser.add_argument("--images", type=Path, help="holds mnist/ and cifar10/")
    flags = parser.parse_args()
    if flags.what != "demo" and flags.images is None:
        parser.error(f"{flags.what} needs --images")
    flags.out.mkdir(parents=True, exist_ok=True)
    if flags.what == "demo":
        make_demo(flags.out)
    elif flags.what == "cryptonets":
        make_cryptonets(flags.images, flags.out)
    else:
        make_inputs(flags.images, flags.out)


if __name__ == "__main__":
    main()
