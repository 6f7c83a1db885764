import tracemalloc

import cv2

import morphotex
from morphotex.model.self_test import run_self_test
from tests.studies import texture


def test_the_self_test_of_large_images_does_not_enlarge_its_inputs_again(workspace):
    side = 2600
    for number in range(10):
        (folder := workspace / "large" / f"class{number % 2}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{number}.jpg"), cv2.resize(texture(1 + number % 2, number), (side, side)))
    run = morphotex.train(workspace / "large", "descriptor=colour", "classifier=min_distance")
    model = morphotex.load_model("large/1")
    assert model.novelty.usual_shape((434, 434)) == (side, side)
    tracemalloc.start()
    try:
        run_self_test(model, run.file("probe.npz"))
        assert tracemalloc.get_traced_memory()[1] < side**2
    finally:
        tracemalloc.stop()
