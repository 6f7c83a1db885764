"""The service's routes."""

from dataclasses import asdict
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from morphotex.errors import MorphotexError
from morphotex.io.limits import MAX_PIXELS, MAX_VOXELS
from morphotex.serve.answers import Answers
from morphotex.serve.cases import takes_table
from morphotex.serve.current import Current, Served
from morphotex.serve.guard import Guard
from morphotex.serve.limits import refusal
from morphotex.serve.request_queue import RequestQueue

_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; style-src 'unsafe-inline'"
    ),
    "X-Content-Type-Options": "nosniff",
}
_FILE = {"type": "string", "format": "binary"}
_FORM = {
    "files": {
        "type": "array",
        "items": _FILE,
        "description": "Images; volumes, a DICOM series' files or a ZIP of one; or table files.",
    },
    "mask": {"type": "array", "items": _FILE, "description": "One for each image, if the model needs masks."},
    "roi": {"type": "string", "description": "The structures of a volume's mask, if not those of training."},
    "region": {
        "type": "array",
        "items": {"type": "string"},
        "description": "top,left,bottom,right for each.",
    },
    "case": {
        "type": "array",
        "items": {"type": "string"},
        "description": "For a model of cases: each image's case, or one name for all.",
    },
    "labels": _FILE | {"description": "The images' cases and columns: a table file, or a field of JSON."},
}
_ROWS = {"rows": {"type": "array", "items": {"type": "object"}}}
_BODIES = {
    "multipart/form-data": {"schema": {"type": "object", "properties": _FORM, "required": ["files"]}},
    "application/octet-stream": {"schema": _FILE},
    "application/json": {"schema": {"type": "object", "properties": _ROWS, "required": ["rows"]}},
    "text/csv": {"schema": {"type": "string"}},
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"description": "The request cannot be read"},
    401: {"description": "The token is missing or wrong"},
    408: {"description": "The request stalled"},
    413: {"description": "The request is past a limit"},
    422: {"description": "No input could be used; each answer says why", "model": Answers},
    503: {"description": "The queue or the disk is full"},
}


def create_app(current: Current, token: str | None = None) -> FastAPI:
    """Return the ASGI application."""
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="Morphotex", version=version("morphotex"), docs_url=None, redoc_url=None)
    limits = current.resources.limits
    app.add_middleware(Guard, limits=limits, token=token)
    for failure in (MorphotexError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(failure, _refuse)
    queue = RequestQueue(current)

    @app.post(
        "/predict",
        response_model=Answers,
        responses=_REFUSALS,
        openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
    )
    async def predict(request: Request, pictures: bool = False) -> Response:
        """Answer for images, cases or table rows. One that cannot be used fails alone."""
        return await queue.answer(request, pictures=pictures)

    @app.get("/health", responses={503: {"description": "A request would not be answered now"}})
    async def health() -> Response:
        """Say whether a request would be answered now, and by which version."""
        trouble = await queue.trouble()
        state = {"status": "unavailable", "message": trouble} if trouble else {"status": "ok"}
        return JSONResponse(
            state | {"model": current.served.identity, "needs_token": bool(token)}, 503 if trouble else 200
        )

    @app.get("/model")
    async def model() -> dict[str, Any]:
        """Describe the model in service, its inputs and the service's limits."""
        return _description(current.served) | {
            "limits": asdict(limits) | {"pixels": MAX_PIXELS, "voxels": MAX_VOXELS}
        }

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return _static("page.html", "text/html")

    @app.get("/page.js", include_in_schema=False)
    async def script() -> Response:
        return _static("page.js", "text/javascript")

    return app


def _description(served: Served) -> dict[str, Any]:
    model = served.model
    return served.identity | {
        "task": model.recipe.task.name,
        "recipe": str(model.recipe),
        "classes": model.predictor.classes_,
        "inputs": ["rows"] if model.columns else ["image", *model.needs, *["labels"] * takes_table(model)],
        "volumes": bool(model.decoding.shape),
        "channels": model.decoding.channels,
        "by_case": model.by_case,
        "columns": [
            {"name": column.name, "categories": column.categories}
            for column in model.columns or model.covariates
        ],
    }


def _static(name: str, media_type: str) -> Response:
    return Response(
        files("morphotex.serve").joinpath("static", name).read_bytes(), 200, _PAGE_HEADERS, media_type
    )


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        return refusal(400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors()))
    if isinstance(error, MorphotexError | ClientDisconnect):
        return refusal(400, str(error), getattr(error, "kind", "input"))
    if isinstance(error, OSError):
        return refusal(503, f"The service cannot use its disk: {error.strerror}. Try again shortly.")
    return refusal(500, "The service failed. Its log has the cause.")
