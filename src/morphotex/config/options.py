"""What each config group offers."""

from morphotex.config.catalog import Catalog, config_text
from morphotex.config.settings import GROUPS
from morphotex.errors import ConfigError, suggest


def describe_options(catalog: Catalog, group: str | None = None) -> dict[str, dict[str, str]]:
    """Return each option, by group, with the comment on the first line of its file."""
    if group is not None and group not in GROUPS:
        raise ConfigError(f"There is no config group '{group}'. {suggest(group, GROUPS)}")
    return {
        each: {name: _headline(catalog, each, name) for name in catalog.options(each)}
        for each in ([group] if group else GROUPS)
    }


def _headline(catalog: Catalog, group: str, name: str) -> str:
    lines = config_text(catalog.file(group, name)).splitlines()
    comments = (line.lstrip("# ") for line in lines[:3] if line.startswith("#") and "@package" not in line)
    return next(comments, "")
