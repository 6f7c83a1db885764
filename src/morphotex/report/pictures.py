"""Pictures that travel inside a page."""

import base64

import cv2
import numpy as np

from morphotex.pixels import to_bytes, to_rgb


def data_uri(content: bytes, kind: str = "image/png") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def picture_uri(image: np.ndarray, longest_side: int) -> str:
    """Return an image as a small JPEG that any browser shows, with none of its file's metadata."""
    scale = min(1.0, longest_side / max(image.shape[:2]))
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    # Eight pixels a side are enough to average.
    step = max(min(int(1 / (8 * scale)), *image.shape[:2]), 1)
    small = to_rgb(cv2.resize(to_bytes(image[::step, ::step]), size, interpolation=cv2.INTER_AREA))
    encoded = cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
    return data_uri(encoded.tobytes(), "image/jpeg")
