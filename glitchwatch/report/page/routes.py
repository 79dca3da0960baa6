"""What each address of the served report does. No GET changes a decision or files anything."""

import json
import re
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any
from wsgiref.types import WSGIApplication

from pydantic import ValidationError
from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, HTTPException, NotFound, RequestedRangeNotSatisfiable
from werkzeug.utils import send_file
from werkzeug.wsgi import FileWrapper

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing.privacy import without_secrets
from glitchwatch.report.page import changes, markup
from glitchwatch.report.page.contents import CLIP
from glitchwatch.report.page.filer import Filer
from glitchwatch.report.page.frame_times import frame_times
from glitchwatch.report.page.guard import admit, security_headers
from glitchwatch.report.page.reproduction import timeline_fields
from glitchwatch.report.page.store_cache import StoreCache
from glitchwatch.report.page.text import Text
from glitchwatch.report.page.thumbnails import thumbnail

# Listed, because on Windows `mimetypes` reads a registry that other programs change.
_TYPES = {".mp4": "video/mp4", ".jpg": "image/jpeg", ".png": "image/png", ".zip": "application/zip"}
_CACHED = {"Cache-Control": "private, max-age=3600"}
_CHUNK_BYTES = 1 << 20  # Werkzeug's 8 KiB makes a clip several times slower to send


def application(cache: StoreCache, filer: Filer, token: str) -> WSGIApplication:
    @Request.application
    def respond(request: Request) -> Response:
        try:
            route = _post if request.method == "POST" else _get
            response = route(cache, filer, request, admit(request, token))
        except HTTPException as error:
            response = _problem(request, error.description or "", error.code)
        except (GlitchwatchError, OSError) as error:
            response = _problem(request, without_secrets(str(error)), 409)
        except Exception:  # noqa: BLE001 - the page must show it
            traceback.print_exc()
            text = "This is a fault in glitchwatch. Please report it, with what its terminal shows."
            response = _problem(request, text, 500)
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers.update(security_headers())
        return response

    return respond


def _get(cache: StoreCache, filer: Filer, request: Request, path: str) -> Response:
    match path.split("/"):
        case [""]:
            page = markup.render(cache.summary() | {"destinations": filer.choices()})
            return Response(page, mimetype="text/html")
        case ["summary"]:
            summary = cache.summary(allow_stale=True)
            is_known = request.args.get("after") == summary["stamp"]
            return Response(status=204) if is_known else _json(summary)
        case ["issues", id_]:
            return _json(cache.details(id_))
        case ["files", key, "thumbnail.jpg"] if (saved := cache.incident(key)) and (
            small := thumbnail(saved)
        ):
            return Response(small, headers=_CACHED, mimetype="image/jpeg")
        case ["builds", earlier, later] if re.fullmatch(
            r"[0-9]{1,6}-[0-9]{1,6}", f"{earlier}-{later}"
        ):
            return _json(cache.comparison((int(earlier), int(later))))
        case ["files", key, "frames"] if clip := cache.file(key, CLIP):
            return _json(frame_times(clip))
        case ["files", key, "timeline.json"] if saved := cache.incident(key):
            return _json(timeline_fields(saved, Text(cache.store.out)))
        case ["files", key, name] if file := cache.file(key, name):
            return _file(request, file, _CACHED)
        case ["zips", name] if name in filer.zips:
            return _file(request, filer.zips[name], {"Cache-Control": "no-store"})
    raise NotFound("There is nothing at this address.")


def _post(cache: StoreCache, filer: Filer, request: Request, path: str) -> Response:
    fields = None
    with suppress(RecursionError):
        fields = request.get_json(silent=True)
    with suppress(ValidationError):
        match path:
            case "decide":
                return _json(changes.decide(cache, changes.Decide.model_validate(fields)))
            case "merge":
                return _json(changes.merge(cache, changes.Merge.model_validate(fields)))
            case "split":
                return _json(changes.split(cache, changes.Split.model_validate(fields)))
            case "undo":
                return _json(changes.undo(cache, changes.Undo.model_validate(fields)))
            case "file":
                return _json(changes.file(cache, filer, changes.File.model_validate(fields)))
    raise BadRequest("This request is not understood. Reload the page.")


def _problem(request: Request, text: str, status: int | None) -> Response:
    """A page for a person, and JSON for the report's script."""
    if "text/html" in request.headers.get("Accept", ""):
        return Response(markup.render_problem(text), status, mimetype="text/html")
    return _json({"error": text}, status)


def _json(fields: Any, status: int | None = 200) -> Response:
    return Response(json.dumps(fields, separators=(",", ":")), status, mimetype="application/json")


def _file(request: Request, path: Path, headers: dict[str, str]) -> Response:
    """With ranges, without which a browser cannot seek in a clip."""
    # Werkzeug refuses a reversed range, and several ranges. Those get the whole file.
    wanted = request.range
    is_partial = len(wanted.ranges) == 1 if wanted else request.headers.get("Range") == "bytes=-0"
    environ = request.environ | {"wsgi.file_wrapper": lambda f, _: FileWrapper(f, _CHUNK_BYTES)}
    try:
        response = send_file(path, environ, _TYPES[path.suffix], conditional=is_partial)
    except RequestedRangeNotSatisfiable as error:
        return Response(status=416, headers={"Content-Range": f"bytes */{error.length}"})
    except OSError:
        raise NotFound("This file is gone.") from None
    response.headers.update(headers | {"Accept-Ranges": "bytes"})
    return response
