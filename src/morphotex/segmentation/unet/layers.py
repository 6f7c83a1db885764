"""The network's layers, on ``float32`` arrays of (images, rows, columns, channels), and their gradients.

A convolution's weights are a matrix: a row for each input of a patch, then the biases as a last row.
"""

import numpy as np

from morphotex.jit import kernel
from morphotex.segmentation.unet.products import add_product, aligned_zeros


@kernel
def convolved(inputs: np.ndarray, weights: np.ndarray, floor: float) -> np.ndarray:
    """Raise the inputs to ``floor``, which is 0 for a rectifier, and convolve them, with zeros around."""
    images, rows, columns, _ = inputs.shape
    outputs = aligned_zeros(images * rows * columns, weights.shape[1])
    _repeat_row(weights[-1], outputs)
    for index in range(images):
        values, pixels, terms = _patches(inputs[index], len(weights) - 1, floor)
        add_product(
            values, pixels, terms, weights[:-1], outputs[index * len(pixels) : (index + 1) * len(pixels)]
        )
    return outputs.reshape(images, rows, columns, -1)


@kernel
def weight_gradient(inputs: np.ndarray, size: int, floor: float, gradient: np.ndarray) -> np.ndarray:
    """Return the gradient for the ``size`` rows of the weights of `convolved`, given that for its outputs."""
    result = aligned_zeros(size, gradient.shape[3])
    for index in range(len(inputs)):
        values, pixels, terms = _patches(inputs[index], size - 1, floor)
        right = gradient[index].reshape(len(pixels), -1)
        add_product(values, terms, pixels, right, result[:-1])
        add_product(np.ones(1, np.float32), np.zeros(1, np.int64), np.zeros_like(pixels), right, result[-1:])
    return result


def input_gradient(inputs: np.ndarray, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Return the gradient for the inputs of a rectified `convolved`, given that for its outputs."""
    channels = inputs.shape[3]
    taps = weights[:-1].reshape(-1, channels, weights.shape[1])
    mirrored = aligned_zeros(len(taps) * weights.shape[1] + 1, channels)
    mirrored[:-1].reshape(len(taps), -1, channels)[:] = taps[::-1].swapaxes(1, 2)
    result = convolved(gradient, mirrored, -np.inf)
    _zero_where_inactive(result.ravel(), inputs.ravel())
    return result


def folded(array: np.ndarray) -> np.ndarray:
    """Move each 2 x 2 block of pixels into the channels of one (space to depth)."""
    images, rows, columns, _ = array.shape
    blocks = array.reshape(images, rows // 2, 2, columns // 2, -1).swapaxes(2, 3)
    return np.ascontiguousarray(blocks).reshape(images, rows // 2, columns // 2, -1)


def unfolded(array: np.ndarray) -> np.ndarray:
    """Undo `folded`; each is also the other's gradient."""
    images, rows, columns, _ = array.shape
    blocks = array.reshape(images, rows, columns, 2, -1).swapaxes(2, 3)
    return np.ascontiguousarray(blocks).reshape(images, 2 * rows, 2 * columns, -1)


@kernel
def _patches(image: np.ndarray, size: int, floor: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the padded values, the offset of each pixel's patch, and those of the ``size`` inputs in one."""
    rows, columns, channels = image.shape
    side = round(np.sqrt(size / channels))
    lines, least = image.reshape(rows, -1), np.float32(floor)
    values = np.zeros((rows + side - 1, (columns + side - 1) * channels), np.float32)
    pixels, terms = np.empty((rows, columns), np.int64), np.empty((side, side * channels), np.int64)
    for row in range(rows):
        line, padded = lines[row], values[row + side // 2, side // 2 * channels :]
        for index in range(len(line)):
            padded[index] = line[index] if line[index] > least else least
        for column in range(columns):
            pixels[row, column] = row * values.shape[1] + column * channels
    for row in range(side):
        for index in range(side * channels):
            terms[row, index] = row * values.shape[1] + index
    return values.ravel(), pixels.ravel(), terms.ravel()


@kernel
def _repeat_row(row: np.ndarray, matrix: np.ndarray) -> None:
    for index in range(len(matrix)):
        for column in range(len(row)):
            matrix[index, column] = row[column]


@kernel
def _zero_where_inactive(gradient: np.ndarray, inputs: np.ndarray) -> None:
    for index in range(len(gradient)):
        gradient[index] = gradient[index] if inputs[index] > 0 else np.float32(0)
