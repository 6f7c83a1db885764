"""The commands that show what can be configured, and what a config comes to."""

from pathlib import Path
from typing import Annotated

import typer

from morphotex.cli import arguments as arg
from morphotex.cli.output import Output, table


def options(
    name: Annotated[
        str | None, typer.Argument(metavar="[GROUP[=OPTION]]", help="A group, or one option to see its file.")
    ] = None,
    json: arg.Json = False,
) -> Output:
    """List the options of each config group.

    \b
    Example:
      morphotex options classifier=svm
    """
    from morphotex.config.catalog import config_text
    from morphotex.config.options import describe_options
    from morphotex.workflows.workspace import Workspace

    catalog = Workspace(Path()).catalog
    group, _, option = (name or "").partition("=")
    groups = describe_options(catalog, group or None)
    if option:
        file = catalog.file(group, option)
        return Output({"file": file, "content": catalog.entry(group, option)}, [config_text(file).rstrip()])
    if group:
        return Output(groups, table([group, ""], groups[group].items()))
    return Output(
        groups, table(["group", "options"], ((each, " ".join(names)) for each, names in groups.items()))
    )


def config(
    overrides: arg.Overrides = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="Read sweeps as `tune` does, and show the search.")
    ] = False,
    json: arg.Json = False,
) -> Output:
    """Print the config that these overrides come to, without running it.

    \b
    Example:
      morphotex config experiment=waste classifier=svm --tune
    """
    import yaml

    from morphotex.config.settings import resolve
    from morphotex.workflows.workspace import Workspace

    sweep = [
        settings.overview() for settings in resolve(overrides or (), Workspace(Path()).catalog, tune=tune)
    ]
    text = yaml.safe_dump_all(sweep, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
    return Output(sweep if len(sweep) > 1 else sweep[0], [text.rstrip()])
