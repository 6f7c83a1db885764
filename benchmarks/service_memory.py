"""The most memory that `morphotex serve` takes with its default memory limit, under loads on loopback."""

import io
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from tempfile import TemporaryDirectory

import cv2
import httpx
import numpy as np
import pandas as pd
import psutil
import pydicom
import tifffile
from sklearn.datasets import load_breast_cancer

from benchmarks.processes import MORPHOTEX, morphotex
from benchmarks.serving import server
from benchmarks.timing import print_table, real_data
from tests.programs import stalled_uploads

PHOTOGRAPH, MOST_PIXELS, NEARLY_TOO_LARGE = 24, 119, 99 * 10**6


def trainings():
    cells, smears = real_data("wbc_segmentation") / "Dataset 1", real_data("bccd")
    return {
        "classifier": ("--data", real_data("malaria")),
        "masks": ("--data", real_data("busi"), "data=busi"),
        "segmenter": ("--data", cells, "--masks", "{stem}.png", "task=segment"),
        "detector": ("--data", smears, "data=bccd", "task=detect"),
        "table": ("data=table",),
    }


def picture(megapixels):
    rows = int((megapixels * 1e6 / 1.5) ** 0.5)
    small = cv2.imread(min(real_data("bccd").glob("JPEGImages/*.jpg")))
    return cv2.resize(small, (rows * 3 // 2, rows))


def encoded(suffix, image):
    return cv2.imencode(suffix, image)[1].tobytes()


def written(write, *arguments, **options):
    write(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def dicom(image):
    file = pydicom.Dataset()
    file.SOPClassUID, file.RescaleSlope, file.RescaleIntercept = pydicom.uid.CTImageStorage, 1, -1024
    file.set_pixel_data(image[..., 0] // 64 * np.uint16(1024), "MONOCHROME2", 12)
    file.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    return written(file.save_as, enforce_file_format=True)


#: Few grey levels keep the files of the largest images within the limit of a request.
FORMATS = {
    "JPEG": partial(encoded, ".jpg"),
    "grey PNG": lambda image: encoded(".png", image[..., 0] // 64 * 64),
    "16-bit colour TIFF": lambda image: written(
        tifffile.imwrite, image // 64 * np.uint16(2**14), compression="zstd", rowsperstrip=len(image)
    ),
    "DICOM": dicom,
}


@contextmanager
def watching(process):
    """Give a list whose one number is the most megabytes that a process and its children have held."""
    peak, done, family = [0], threading.Event(), [process]

    def watch():
        for turn in range(10**9):
            with suppress(psutil.Error):
                family[1:] = family[1:] if turn % 40 else process.children(recursive=True)
                peak[0] = max(peak[0], sum(each.memory_info().rss for each in family) // 10**6)
            if done.wait(0.005):
                return

    threading.Thread(target=watch).start()
    try:
        yield peak
    finally:
        done.set()


def post(port, copies=1, **request):
    """Send copies of a request at once. Return their statuses, and what the first says."""
    send = partial(httpx.post, f"http://127.0.0.1:{port}/predict?pictures=true", timeout=900, **request)
    with ThreadPoolExecutor(copies) as pool:
        answers = list(pool.map(lambda _: send(), range(copies)))
    return sorted({answer.status_code for answer in answers}), answers[0].text


def image_request(name, encode, megapixels):
    image = picture(megapixels)
    masks = {"mask": encoded(".png", (image[..., 1] < 170) * np.uint8(255))} if name == "masks" else {}
    return {"files": {"files": encode(image)} | masks}


def largest_answered(port, name, encode):
    """Shrink an image as the refusals say, and then send four of it."""
    megapixels = MOST_PIXELS
    while True:
        request = image_request(name, encode, megapixels)
        if not (numbers := re.search(r"need (\d+) MB.* give (\d+) MB", post(port, **request)[1])):
            return f"{post(port, 4, **request)[0]} at {megapixels:.0f} megapixels"
        megapixels *= max(0.6, 0.98 * int(numbers[2]) / int(numbers[1]))


def image_loads(port, name):
    photograph = image_request(name, FORMATS["JPEG"], PHOTOGRAPH)
    yield "8 photographs of 24 megapixels", lambda: post(port, 8, **photograph)[0]
    flat = encoded(".png", np.zeros((10_900, 10_900, 3), np.uint8))
    yield "64 PNG files of 119 megapixels", lambda: post(port, 64, content=flat)[0]
    for kind, encode in FORMATS.items():
        yield f"4 of the largest {kind}", partial(largest_answered, port, name, encode)


def table_loads(port):
    frame = load_breast_cancer(as_frame=True).data
    rows = partial(frame.sample, replace=True, random_state=0)
    # A lone cell in the far corner makes a sheet of 100 million.
    corner = {"startrow": 99_999, "startcol": 999, "header": False, "index": False}
    with pd.ExcelWriter(sparse := io.BytesIO(), engine="openpyxl") as book:
        frame.to_excel(book)
        frame.iloc[:1, :1].to_excel(book, **corner)
    files = {
        "CSV of 10,000 rows": ("t.csv", rows(10_000).to_csv().encode()),
        "CSV of 200,000 rows": ("t.csv", rows(200_000).to_csv().encode()),
        "CSV of 99 MB": ("t.csv", b"a,b\n" + b"1," * (NEARLY_TOO_LARGE // 2)),
        "workbook of 10,000 rows": ("t.xlsx", written(rows(10_000).to_excel)),
        "workbook of 100 million cells": ("t.xlsx", sparse.getvalue()),
        "Parquet of 600,000 rows": ("t.parquet", written(rows(600_000).to_parquet, index=False)),
    }
    for kind, file in files.items():
        yield f"4 of a {kind}", lambda file=file: post(port, 4, files={"files": file})[0]
    for count in (10_000, 110_000):
        body = json.dumps(rows(count).to_dict("records"))
        request = {"content": body, "headers": {"content-type": "application/json"}}
        yield f"4 of JSON of {count:,} rows", lambda request=request: post(port, 4, **request)[0]


def beside_stalled(port, count, size, request):
    with stalled_uploads(port, count, size):
        start = time.perf_counter()
        return f"{post(port, **request)[0]} in {time.perf_counter() - start:.2f} s"


def upload_loads(port):
    good = image_request("", FORMATS["JPEG"], 0.3)
    yield "One beside 64 stalled at 99 MB", partial(beside_stalled, port, 64, NEARLY_TOO_LARGE, good)
    yield "16 bodies of 99 MB", lambda: post(port, 16, content=bytes(NEARLY_TOO_LARGE))[0]


def measure(name, workspace):
    """Each load runs beside 250 stalled uploads, which are small enough to be held in memory."""
    command = [*MORPHOTEX, "serve", f"{name}/1", "--timeout", 3600]
    with server(command, workspace) as (port, process), stalled_uploads(port, 250, 65_000):
        loads = table_loads(port) if name == "table" else image_loads(port, name)
        for load, run in (
            ("None", partial(time.sleep, 0.1)),
            *loads,
            *(upload_loads(port) if name == "classifier" else ()),
        ):
            with watching(process) as peak:
                outcome = run()
            yield name, load, outcome, peak[0]


def rows(workspace):
    for name, arguments in trainings().items():
        morphotex("train", *arguments, "evaluation.folds=2", "--name", name, cwd=workspace)
        yield from measure(name, workspace)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print_table(("Model", "Load", "Statuses", "Peak MB"), rows(folder))
