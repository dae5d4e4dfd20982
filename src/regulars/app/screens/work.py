"""Watching a job, cancelling it, and fetching the files that it wrote."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, RedirectResponse

from regulars.app.jobs import Job
from regulars.app.visit import Visit, Visiting, address
from regulars.core.errors import DamagedError

router = APIRouter()
PATIENCE = 1.0  # seconds, so that quick work needs no page of its own


def _job(visit: Visit, name: str) -> Job:
    if (job := visit.desk.jobs.find(name)) is None:
        raise HTTPException(404)
    return job


@router.get("/jobs/{name}")
def watch(visit: Visiting, name: str) -> Response:
    """Its progress or, once it has ended, the page that it leads to."""
    if (job := _job(visit, name)).ended.wait(PATIENCE):
        if isinstance(job.error, DamagedError):
            return visit.damaged(job.error)
        return RedirectResponse(address((job.done and job.done.then) or job.back, after=job.id), 303)
    return visit.page("job", job.title, job=job)


@router.get("/jobs/{name}/steps")
def steps(visit: Visiting, name: str) -> Response:
    """The steps so far; no content once it has ended."""
    job = _job(visit, name)
    return Response(status_code=204) if job.ended.wait(PATIENCE) else visit.page("steps", job.title, job=job)


@router.post("/jobs/{name}/cancel")
def cancel(visit: Visiting, name: str) -> Response:
    """Have it stop at its next step."""
    _job(visit, name).stopping = True
    return RedirectResponse(f"/jobs/{name}", 303)


@router.get("/jobs/{name}/files/{place}")
def download(visit: Visiting, name: str, place: int) -> Response:
    """One of its files."""
    files = done.files if (done := _job(visit, name).done) else []
    if not (0 <= place < len(files) and files[place].is_file()):
        raise HTTPException(404)
    return FileResponse(files[place], filename=files[place].name)
