"""Serve a saved model over HTTP, following the registry's promotions and rollbacks."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial

from morphotex.executors.local import one_thread_each
from morphotex.serve import server
from morphotex.serve.app import create_app
from morphotex.serve.current import Current, Served
from morphotex.serve.limits import Limits
from morphotex.serve.memory import give_back_freed_memory
from morphotex.serve.resources import Resources
from morphotex.workflows.loading import Saved, is_export, load_saved, load_version
from morphotex.workflows.workspace import Workspace


def serve(
    workspace: Workspace,
    reference: str,
    *,
    host: str,
    port: int,
    token: str | None,
    limits_for: Callable[[bool], Limits],
    workers: int | None,
    ready: Callable[[str, Served], None],
) -> None:
    """Serve until interrupted. ``ready`` gets the URL once requests can be sent.

    ``limits_for`` is told whether the model takes volumes.
    """
    server.require_token(host, token)
    give_back_freed_memory()
    served = _served(load_saved(workspace, reference))
    limits = limits_for(bool(served.model.decoding.shape))
    fixed = is_export(workspace, reference) or "/" in reference
    with one_thread_each(), workspace.scratch() as scratch:
        current = Current(served, Resources(limits, scratch, workers))
        listener, url = server.listen(host, port)
        with listener, nullcontext() if fixed else current.following(partial(_newer, workspace, reference)):
            app = create_app(current, token)
            ready(url, served)
            with suppress(KeyboardInterrupt):
                server.create_server(app, limits).run([listener])


def _served(saved: Saved) -> Served:
    return Served(saved.model, saved.name, saved.number)


def _newer(workspace: Workspace, reference: str, served: Served) -> Served | None:
    version = workspace.registry.resolve(reference)
    return None if version.number == served.version else _served(load_version(workspace, version))
