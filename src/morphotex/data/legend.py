"""Work out what the values of a data set's mask files mean."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from morphotex.errors import ConfigError, ImageError
from morphotex.io.images import read_file
from morphotex.io.masks import mask_values
from morphotex.masks.inference import infer
from morphotex.masks.keys import WHITE, key_name
from morphotex.masks.legend import Legend, parse_legend
from morphotex.masks.values import MaskValues
from morphotex.pixels import Region

#: A legend is inferred from at most this many masks, spread over the data set.
MASKS_READ = 64
_WORKING_SIDE = 512


def infer_legend(mask_paths: Iterable[Path], stated: Mapping[Any, str] | None = None) -> Legend:
    """Return the legend of these masks.

    ``stated`` maps values (a stored number, ``#rrggbb`` or a colour's name) to region names, and is taken
    as it is. If it only says what to ignore, the rest is still worked out.
    """
    legend = parse_legend(stated or {})
    deep = [key for key, region in legend if key > WHITE and region != Region.IGNORE]
    only_ignores = all(region == Region.IGNORE for _, region in legend)
    masks = list(_readable(sorted(mask_paths))) if deep or only_ignores else []
    if deep and not any(mask.stored.max() > WHITE for mask in masks):
        raise ConfigError(f"'{key_name(deep[0])}' is not a mask colour: these masks hold no value over 255.")
    return infer(masks, [key for key, _ in legend]) if only_ignores else legend


def _readable(paths: list[Path]) -> Iterator[MaskValues]:
    for path in paths[:: max(1, -(-len(paths) // MASKS_READ))]:
        try:
            mask = mask_values(read_file(path))
        except ImageError:
            continue  # It is reported when its sample is read.
        step = max(1, max(mask.index.shape) // _WORKING_SIDE)
        yield replace(mask, index=mask.index[::step, ::step].copy())
