"""Make a folder appear whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from morphotex.errors import InputError, WorkspaceError


@contextmanager
def staged_folder(destination: Path) -> Iterator[Path]:
    """Yield a hidden folder beside ``destination``, which takes its name if the block succeeds."""
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"'{destination}' already exists. Move it away or choose another name.")
    # Not tempfile.mkdtemp, whose folders only their owner can read.
    stage = destination.with_name(f".staging-{uuid.uuid4().hex}")
    try:
        stage.mkdir(parents=True)
        yield stage
        if destination.exists():
            destination.rmdir()
        stage.rename(destination)
    except OSError as error:
        raise WorkspaceError(f"'{destination}' could not be written, and nothing was kept: {error}") from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)
