"""Where a data set is and how to read it: the `data` config group with the data options laid over it."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict


class DataOptions(BaseModel):
    """Each field but ``name`` and ``sample`` is the command-line option of the same name."""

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
    masks: str | None = None
    regions: Path | None = None
    positive: str | None = None
