"""Where a data set is and how to read it: the `data` config group with the data options laid over it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from morphotex.parameters import Count

_MODALITIES = {"ct": "CT", "mr": "MR", "mri": "MR", "pt": "PT", "pet": "PT", "none": "none"}
_WINDOW = "Give the lowest and the highest value, not a centre and a width, as in 'data.window=[-160,240]'"


def _as_dicom_spells_it(modality: object) -> object:
    return _MODALITIES.get(str(modality).casefold(), modality) if modality else modality


def _two_ends(window: object) -> object:
    if isinstance(window, str | int | float):
        raise ValueError(_WINDOW)
    return window


def _rising(window: tuple[float, float] | None) -> tuple[float, float] | None:
    if window and not -1e30 < window[0] < window[1] < 1e30:
        raise ValueError(_WINDOW)
    return window


def _each_axis_once(axes: str | None) -> str | None:
    if axes and "".join(sorted(axes.upper())) not in ("CXY", "XYZ", "CXYZ"):
        raise ValueError("Give Y and X with Z, C or both, in the order of the array, as in ZYX or YXC")
    return axes and axes.upper()


class DataOptions(BaseModel):
    """``path`` to ``positive`` are command-line options; the rest are set as ``data.NAME=VALUE``."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    #: What the data is called; by default its folder or file name.
    name: str | None = None
    #: An embedded sample, made on demand and used when there is no ``path``.
    sample: str | None = None
    path: Path | None = None
    labels: Path | None = None
    label: str | None = None
    group: str | None = None
    group_pattern: str | None = None
    case: str | None = None
    case_pattern: str | None = None
    channel_pattern: str | None = None
    channel: str | None = None
    columns: str | tuple[str, ...] | None = None
    site: str | None = None
    reader: str | tuple[str, ...] | None = None
    masks: str | None = None
    roi: str | tuple[str, ...] | None = None
    mask_classes: str | None = None
    regions: Path | None = None
    #: The encoding of tables and annotations that are text; by default it is detected.
    encoding: str | None = None
    positive: str | None = None
    #: The column of the label table that names the images; by default, the one that does so best.
    key: str | None = None
    #: What the first two levels of folders are.
    layout: Literal["auto", "class/group", "group/class"] = "auto"
    #: Whether patient folders, patient columns, DICOM patients and Roboflow copies make groups unasked.
    infer_groups: bool = True
    #: Whether files that look like masks are set aside unasked.
    infer_masks: bool = True
    #: Whether files whose names plainly say so are joined unasked, as the channels of one field.
    infer_channels: bool = True
    #: The channels to use, by name or by number from 1; by default all.
    channels: str | tuple[str, ...] | None = None
    #: What the axes of a TIFF's array are, such as ZYX or CYX; by default the file says, or its shape.
    axes: Annotated[str | None, AfterValidator(_each_axis_once)] = None
    #: Whether a DICOM series is one sample, or each slice is; by default the files and options show it.
    volumes: bool | None = None
    #: Whether ``masks`` may give two images the same file.
    share_masks: bool = False
    #: The folder under ``path`` to read instead, where ``path`` has one of that name.
    subfolder: str | None = None
    #: New names for classes; those given the same name become one.
    classes: dict[str, str] | None = None
    #: Classes to leave out, where the data has them.
    omit: tuple[str, ...] = ()
    #: Classes with fewer images are left out.
    smallest_class: Count = 1
    #: The region that each colour of the masks stands for; by default it is worked out from the masks.
    mask_colours: dict[str | int, str] | None = None
    #: The corner from which a table of regions measures y.
    regions_origin: Literal["top-left", "bottom-left"] = "top-left"
    #: Whether boxes were drawn on images turned as their EXIF orientation says, or on the stored pixels.
    regions_orientation: Literal["auto", "upright", "stored"] = "auto"
    #: What the values measure; by default the files say, or it is told from the values and names.
    modality: Annotated[Literal["CT", "MR", "PT", "none"] | None, BeforeValidator(_as_dicom_spells_it)] = None
    #: The values that are black and white to the stages that work on a picture.
    window: Annotated[tuple[float, float] | None, BeforeValidator(_two_ends), AfterValidator(_rising)] = None

    @property
    def structures(self) -> tuple[str, ...]:
        """The names or numbers in ``roi``."""
        return _listed(self.roi)

    @property
    def chosen_channels(self) -> tuple[str, ...]:
        return _listed(self.channels)

    def within(self, workspace: Path) -> Self:
        """Return recorded options, whose ``path`` may be relative to their workspace, with it absolute."""
        return self.model_copy(update={"path": self.path and workspace / self.path})


def _listed(given: str | tuple[str, ...] | None) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else given or ()
    return tuple(name.strip() for name in names if name.strip())
