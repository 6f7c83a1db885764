"""One unit of a data set, with what is known of it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from morphotex.io.image_ref import ImageRef
from morphotex.pixels import Box


@dataclass(frozen=True, slots=True)
class Sample:
    """A file, a region of a file, a row of a table, or a case of several images.

    Attributes
    ----------
    id : str
        The path relative to the data folder; ``path#n`` for a region; else the row's or case's name.
    label : str
        The class or number, or "" when there is none.
    group : str
        Samples that share it never cross a split.
    digest, mask_digest : str
        MD5 of the image and of each mask file, a word each, or of a row's values.
    ignored : tuple of Box
        Parts of the image that are neither object nor background to a detector.
    other_masks : tuple of Path
        Further mask files of the image, which are laid over the first.
    files : tuple of (Path, str)
        If the image is made of several files, each with its MD5. ``digest`` is then a hash of those.
    channels : tuple of str
        If each of the ``files`` is a channel, their names.
    region : Box or None
        The part of the image that is the sample.
    boxes : tuple of (class, Box)
        The objects that a detector should find in the image.
    unlocated : tuple of str
        The classes of objects that the image shows but that have no box.
    part : str
        "train", "valid" or "test" when the data came split.
    extras : mapping
        Further columns of a label table, such as the scanner.
    covariates : tuple of float
        Its values in the data set's ``covariate_columns``.
    case : str
        For an image, the case that it is a member of.
    members : tuple of Sample
        For a case, its images.
    site : str
        Where it comes from, if ``--site`` says.
    calls : mapping
        Each reader's call, or "" where there is none.
    """

    id: str
    label: str
    group: str
    digest: str
    path: Path | None = None
    mask: Path | None = None
    mask_digest: str = ""
    region: Box | None = None
    boxes: tuple[tuple[str, Box], ...] = ()
    unlocated: tuple[str, ...] = ()
    part: str = ""
    extras: Mapping[str, str] = field(default_factory=dict)
    other_masks: tuple[Path, ...] = ()
    ignored: tuple[Box, ...] = ()
    covariates: tuple[float, ...] = ()
    case: str = ""
    members: tuple["Sample", ...] = ()
    site: str = ""
    calls: Mapping[str, str] = field(default_factory=dict)
    files: tuple[tuple[Path, str], ...] = ()
    channels: tuple[str, ...] = ()

    @classmethod
    def of_files(
        cls, name: str, files: Sequence[tuple[Path, str]], channels: tuple[str, ...] = ()
    ) -> "Sample":
        """Return the image that some files make up, with no label or group yet."""
        (path, digest), several = files[0], tuple(files) if len(files) > 1 or channels else ()
        if several:
            digests = [digest for _, digest in several]
            joined = " ".join([*digests, *map(ascii, channels)] if channels else sorted(digests))
            digest = hashlib.md5(joined.encode(), usedforsecurity=False).hexdigest()
        return cls(name, "", name, digest, path, files=several, channels=channels)

    @property
    def image(self) -> ImageRef:
        assert self.path is not None, "A table's row, or a case, has no image of its own."
        return ImageRef(
            *(self.path, self.mask, self.region, self.digest, self.mask_digest, self.other_masks),
            files=self.files,
            channels=self.channels,
        )
