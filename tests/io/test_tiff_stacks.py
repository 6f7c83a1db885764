import struct
from io import BytesIO

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image as Picture

from morphotex.errors import ImageError
from morphotex.image import RGB
from morphotex.io.decoding import Decoding
from morphotex.io.image_ref import ImageRef
from morphotex.io.images import decode_image, read_header
from tests.data.files import noise
from tests.io.test_tiff import saved

NAMES = ("DAPI", "GFP", "Cy5 µ", "AF 568", "BF")
GREY = {"photometric": "minisblack"}


def deep(*shape):
    return noise(shape, top=4096, dtype=np.uint16)


@given(
    order=st.permutations("ZC").map("".join),
    sizes=st.tuples(st.integers(1, 4), st.integers(2, 5)),
    dtype=st.sampled_from(["u1", "u2", "f4"]),
    flavour=st.sampled_from(["imagej", "ome"]),
    options=st.fixed_dictionaries({}, optional={"compression": st.just("zlib"), "byteorder": st.just(">")}),
)
def test_named_channels_come_back_last_in_any_stored_order(order, sizes, dtype, flavour, options):
    values, names = noise((sizes[0], 9, 11, sizes[1]), dtype=dtype), list(NAMES[: sizes[1]])
    if flavour == "ome":
        axes, sized = order + "YX", {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.25}
        metadata = {"Channel": {"Name": names}, **sized}
    else:
        axes, options = "ZCYX", options | {"resolution": (4, 2)}
        metadata = {"Labels": names * sizes[0], "spacing": 2, "unit": "um"}
    stored = values.transpose(["ZYXC".index(axis) for axis in axes])
    data = saved(stored, metadata=metadata | {"axes": axes}, **{flavour: True}, **GREY, **options)
    image, is_volume = decode_image(data), sizes[0] > 1
    assert (image.axes, image.channels) == ("ZYXC" if is_volume else "YXC", tuple(names))
    assert_array_equal(image.array, values if is_volume else values[0], strict=True)
    assert_allclose(image.spacing, (0.002, 0.0005, 0.00025)[not is_volume :])
    assert image.affine is None
    header = read_header(data)
    assert (header.slices, header.rows, header.columns, header.nbytes) == (*values.shape[:3], values.nbytes)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (deep(24, 32, 4), {}),
        (noise((24, 32, 4), top=65536, dtype=np.uint16), {}),
        (noise((24, 32, 4)), {}),
        (noise((24, 32, 4)).astype(np.float32) / 255, {"photometric": "rgb"}),
        (deep(24, 32, 4) * np.uint16([1, 1, 1, 0]), {}),
        (noise((24, 32, 4)), {"photometric": "rgb", "extrasamples": ["unspecified"]}),
        (noise((24, 32, 2)), {**GREY, "planarconfig": "contig"}),
        (noise((24, 32, 6)), {"photometric": "rgb", "planarconfig": "contig"}),
        (deep(24, 32, 2), {}),
        (deep(24, 32, 5), {}),
        (deep(12, 24, 32, 2), {}),
        (deep(12, 24, 32, 3), {}),
    ],
    ids=lambda _: "",
)
def test_an_array_with_its_channels_last_keeps_every_one(values, options):
    image = decode_image(saved(values, **options))
    assert image.channels == tuple(f"c{n + 1}" for n in range(values.shape[-1]))
    assert_array_equal(image.array, values, strict=True)


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"truncate": True}, {"tile": (16, 16)}])
@pytest.mark.parametrize(("pages", "axes"), [(2, "YXC"), (8, "YXC"), (9, "ZYX")])
def test_a_few_pages_of_no_stated_meaning_are_channels_and_many_are_slices(pages, axes, options):
    values = deep(pages, 24, 32)
    image = decode_image(saved(values, **GREY, **options))
    assert image.axes == axes
    assert_array_equal(image.array, values if axes == "ZYX" else np.moveaxis(values, 0, -1))


def test_pages_that_were_written_one_by_one_are_a_stack():
    values, by_pillow = deep(3, 24, 32), BytesIO()
    first, *others = map(Picture.fromarray, values)
    first.save(by_pillow, "TIFF", save_all=True, append_images=others)
    with tifffile.TiffWriter(by_tifffile := BytesIO()) as file:
        for page in values:
            file.write(page)
        file.write(values[0, ::4, ::4], subfiletype=1)
    for buffer in (by_pillow, by_tifffile):
        assert_array_equal(decode_image(buffer.getvalue()).array, np.moveaxis(values, 0, -1))


@pytest.mark.parametrize("axes", ["ZYX", "CYX", "YXC", "YXZ", "XYC"])
@pytest.mark.parametrize("shape", [(5, 24, 32), (24, 32, 3), (12, 10, 11)])
def test_stated_axes_replace_those_of_the_file(axes, shape):
    values = deep(*shape)
    image = decode_image(saved(values), axes=axes)
    assert image.channels != RGB
    assert_array_equal(image.array, values.transpose([axes.index(axis) for axis in image.axes]))


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}])
def test_colour_pictures_stay_colour_pictures(options):
    assert decode_image(saved(noise((24, 32, 3)), photometric="rgb", **options)).channels == RGB


@pytest.mark.parametrize(
    "labels", [["a", "A"], ["a", ""], ["a"], ["c:1/2 - well.czi #1", "c:2/2 - well.czi #1"]], ids=str
)
def test_labels_that_name_no_channel_give_way_to_numbers(labels):
    assert decode_image(saved(deep(2, 9, 9), imagej=True, metadata={"Labels": labels})).channels == (
        "c1",
        "c2",
    )


@pytest.mark.parametrize(("labels", "axes"), [(["GFP", "DAPI"], "YXC"), (["top", "bottom"], "ZYX")])
def test_an_imagej_stack_is_a_volume_unless_its_labels_name_a_nuclear_stain(labels, axes):
    data = saved(deep(2, 9, 9), imagej=True, metadata={"axes": "ZYX", "Labels": labels})
    assert decode_image(data).axes == axes


def test_the_tags_of_a_single_picture_hold_for_each_channel():
    values = deep(2, 24, 32)
    turned = saved(values, photometric="miniswhite", extratags=[(274, "H", 1, 6)])
    assert_array_equal(decode_image(turned).array[..., 1], np.rot90(65535 - values[1], -1))
    signed = saved(values + 31768, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    assert_array_equal(decode_image(signed).array[..., 1], values[1] - 1000.0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (saved(deep(5, 9, 9), imagej=True, metadata={"axes": "TYX"}), "5 time points.*--case.*data.axes=ZYX"),
        (saved(deep(5, 2, 9, 9), ome=True, metadata={"axes": "TCYX"}), "5 time points.*data.axes=ZCYX"),
        (saved(deep(5, 6, 9, 9), imagej=True, metadata={"axes": "TZYX"}), r"5 time points.*--case\.$"),
        (saved(noise((2, 24, 32, 3))), "2 x 24 x 32 x 3.*data.axes=ZYXC"),
        (saved(deep(300, 9, 9), imagej=True), "300 channels, past the limit of 256"),
        (saved(deep(5, 64, 64), imagej=True)[:20000], "cut short"),
        (saved(deep(9, 64, 64), compression="lzw", metadata=None)[:40000], "cut short"),
    ],
    ids=lambda _: "",
)
def test_what_is_no_single_field_is_refused_with_its_cause(data, cause):
    with pytest.raises(ImageError, match=cause):
        decode_image(data)


def test_planes_that_an_ome_header_lists_and_the_file_lacks_are_not_read_as_black():
    data = saved(deep(2, 9, 9), ome=True, metadata={"axes": "CYX"})
    with pytest.raises(ImageError, match="lacks planes"):
        decode_image(data.replace(b'SizeC="2"', b'SizeC="3"'))


def test_a_page_that_was_split_off_with_its_stack_s_description_is_a_picture():
    data = saved(deep(9, 9), description="ImageJ=1.54f\nimages=3\nchannels=3\n", metadata=None)
    assert_array_equal(decode_image(data).array, deep(9, 9))


def test_several_fields_in_one_file_are_not_taken_for_its_channels():
    with tifffile.TiffWriter(buffer := BytesIO(), ome=True) as file:
        for page in deep(2, 9, 9):
            file.write(page)
    with pytest.raises(ImageError, match="2 separate images"):
        decode_image(buffer.getvalue())


def test_a_vast_stack_is_refused_from_its_header():
    data = bytearray(saved(deep(9, 9, 9), compression="zlib", metadata=None))
    with tifffile.TiffFile(BytesIO(data)) as file:
        for tag in (page.tags[name] for page in file.pages for name in ("ImageWidth", "ImageLength")):
            struct.pack_into("<I", data, tag.valueoffset, 10_000)
    with pytest.raises(ImageError, match="10000 x 10000 x 9 voxels"):
        read_header(bytes(data))


@pytest.mark.parametrize("length", [3, 150])
def test_a_loop_of_pages_ends(length):
    data = bytearray(saved(deep(length, 9, 9), metadata=None, **GREY))
    with tifffile.TiffFile(BytesIO(data)) as file:
        struct.pack_into("<I", data, file.pages.next_page_offset, file.pages.first.offset)
    with pytest.raises(ImageError, match="loop"):
        decode_image(bytes(data))


@pytest.mark.parametrize("options", [GREY, {"imagej": True}, {}], ids=str)
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint16])
def test_a_z_stack_s_mask_is_a_stack_whatever_it_calls_its_pages(dtype, options):
    stack, inside = saved(deep(5, 2, 24, 32), imagej=True, metadata={"axes": "ZCYX"}), deep(5, 24, 32) > 3000
    mask = inside.astype(np.uint8 if dtype is bool and "imagej" in options else dtype)
    assert_array_equal(ImageRef(stack, saved(mask, **options)).open(Decoding())[1].array, inside)
    with pytest.raises(ImageError, match="24 x 32, but a z-stack's mask has a page for each slice"):
        ImageRef(stack, saved(mask[0], **options)).open(Decoding())
