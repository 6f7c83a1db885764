"""Serve a saved model over HTTP, following the registry's promotions and rollbacks."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from morphotex.executors.local import one_thread_each
from morphotex.serve import server
from morphotex.serve.app import create_app
from morphotex.serve.current import Current, Served
from morphotex.serve.guard import Limits
from morphotex.workflows.loading import Saved, is_export, load_saved, load_version
from morphotex.workflows.workspace import Workspace


def serve(
    workspace: Workspace,
    reference: str,
    *,
    host: str,
    port: int,
    token: str | None,
    limits: Limits,
    workers: int | None,
    ready: Callable[[str, Served], None],
) -> None:
    """Serve until interrupted. ``ready`` gets the URL once requests can be sent."""
    server.require_token(host, token)
    current = Current(_served(load_saved(workspace, reference)))
    listener, url = server.listen(host, port)
    fixed = is_export(workspace, reference) or "/" in reference
    following = nullcontext() if fixed else current.following(partial(_newer, workspace, reference))
    with listener, one_thread_each(), following:
        app = create_app(current, limits, token, workers)
        ready(url, current.served)
        server.run(app, listener)


def _served(saved: Saved) -> Served:
    return Served(saved.model, saved.name, saved.number)


def _newer(workspace: Workspace, reference: str, served: Served) -> Served | None:
    version = workspace.registry.resolve(reference)
    return None if version.number == served.version else _served(load_version(workspace, version))
