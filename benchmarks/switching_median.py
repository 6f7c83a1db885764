"""The switching median against OpenCV's plain 5 x 5 median."""

from functools import partial

import cv2
from skimage import data

from benchmarks.images import timing_images
from benchmarks.timing import Row, cpu_seconds, print_rows
from morphotex.filters import SwitchingMedian
from morphotex.filters.noise import add_noise


def rows():
    for name, image in (timing_images() | {"camera 512²": data.camera()}).items():
        noisy = add_noise(image, "salt_pepper", 0.4)
        ours, theirs = partial(SwitchingMedian().apply, noisy), partial(cv2.medianBlur, noisy, 5)
        quality = f"PSNR {cv2.PSNR(ours(), image):.1f} dB against {cv2.PSNR(theirs(), image):.1f}"
        seconds = (cpu_seconds(job, repeats=20) for job in (theirs, ours))
        yield Row(f"Switching median, 40% noise, {name}", "cv2.medianBlur 5 x 5", *seconds, 1, quality)


if __name__ == "__main__":
    print_rows(rows())
