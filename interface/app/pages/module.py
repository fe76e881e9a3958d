"""The Shiny module that shows a page: its controls, its job and its result."""

import asyncio
import mimetypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from htmltools import HTML, Tag, TagChild, TagList, tags
from shiny import Inputs, Outputs, Session, module, reactive
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from cuelab.analysis.data.formats import DATA_SUFFIXES
from cuelab.app import widgets
from cuelab.app.pages.page import NotYet, Page, Panel
from cuelab.app.window import Window, live_output, upload_input
from cuelab.app.work.advice import for_the_page
from cuelab.app.work.mistakes import unexpected
from cuelab.app.work.views import PICTURE, View
from cuelab.app.work.worker import Status, Work, Worker
from cuelab.app.work.workspace import Workspace
from cuelab.protocols.errors import InputError

POLL_SECONDS = 0.05
DOWNLOADS = {
    "report.html": "Report",
    "tables.zip": "Tables",
    "figure.png": "PNG",
    "figure.svg": "SVG",
    "figure.pdf": "PDF",
}


class Plan(NamedTuple):
    """A page's `controls`, and its `work` with the `key` of that, or a `remark` or an `error`."""

    controls: list[TagChild]
    key: str = ""
    work: Work | None = None
    remark: str = ""
    error: str = ""
    applies: bool = True
    buttons: Sequence[TagChild] = ()


def plan_of(page: Page, workspace: Workspace, last: View | None = None) -> Plan:
    """What a `page` would now do in a `workspace`, given its `last` result."""
    study = workspace.checked.study
    if study is None:
        return Plan([], remark="This page waits until the marked mistake is mended.")
    panel = Panel(page.name, workspace, study, last)
    try:
        work = page.plan(panel)
    except NotYet as reason:
        return Plan(panel.contents, remark=str(reason), applies=False)
    except InputError as error:
        return Plan(panel.contents, error=str(error))
    except Exception as error:  # it would close the window, and do so again at every reload
        return Plan(panel.contents, error=unexpected(error))
    return Plan(panel.contents, panel.key, work, buttons=panel.after)


def _remark(page: Page, plan: Plan, status: Status, view: View | None) -> str:
    if status.state == "cancelling":
        return "Cancelling…"
    if status.is_busy and (page.button or status.share is not None):
        return "Working. You can look at other pages meanwhile."
    if plan.remark:
        return plan.remark
    if status.state == "cancelled" and status.key == plan.key:
        return "Cancelled."
    if page.button and view and view.key != plan.key:
        return "The result below is from before your last change."
    return ""


def _job_bar(page: Page, plan: Plan, status: Status, view: View | None) -> Tag:
    """One button starts and cancels, so that the keyboard's focus stays on it."""
    is_shown = status.is_busy and bool(page.button or status.share is not None)
    button = None
    if is_shown:
        button = widgets.button("Cancel", ["cancel"])
    elif page.button or (status.state == "cancelled" and plan.work):
        waits = str(plan.work is None).lower()
        button = widgets.button(
            page.button or "Run again", ["start"], look="main", aria_disabled=waits
        )
    progress = (
        tags.progress(value=status.share or None, aria_label="Progress") if is_shown else None
    )
    remark = tags.span(_remark(page, plan, status, view), role="status", data_key="remark")
    return tags.div(button, progress, *plan.buttons, remark, class_="bar job", data_key="job")


def _result(view: View, address: str, *, is_stale: bool) -> Tag:
    def address_of(name: str) -> str:
        return f"{address}&view={view.token}&name={name}"

    links = []
    for name, label in DOWNLOADS.items():
        if name in view.files:
            links.append(widgets.download(label, address_of(name), name))
    figure = TagList(
        tags.img(src=address_of(PICTURE), alt=view.description),
        tags.div(tags.span("Download", class_="hint"), *links, class_="bar downloads"),
    )
    return tags.div(
        figure if PICTURE in view.files else None,
        HTML(view.html),
        class_="result stale" if is_stale else "result",
        data_key="result",
    )


def _draw(page: Page, plan: Plan, worker: Worker, status: Status, address: str) -> TagList:
    view = worker.view
    error = plan.error or (status.error if status.key == plan.key else "")
    if view and view.key == plan.key:
        error = error or view.problem
    result = None
    if view and (page.button or plan.applies):
        is_stale = view.key != plan.key and not (status.is_busy and status.share is None)
        result = _result(view, address, is_stale=is_stale and not page.button)
    return TagList(
        tags.div(*plan.controls, class_="choices"),
        _job_bar(page, plan, status, view),
        widgets.mistake(error and f"Error: {error}"),
        tags.div(result, aria_busy=str(status.is_busy).lower(), class_="outcome"),
    )


async def _file(worker: Worker, request: Request) -> Response:
    """One file of the result that a link names."""
    view = worker.view_named(request.query_params.get("view", ""))
    name = request.query_params.get("name", "")
    if view is None or name not in view.files:
        return PlainTextResponse("That result has been replaced. Press the button again.", 404)
    try:
        content = await asyncio.to_thread(view.files[name])
    except InputError as error:
        return PlainTextResponse(f"Error: {for_the_page(str(error))}", 409)
    return Response(content, media_type=mimetypes.guess_type(name)[0])


class _Watch:
    """A worker's status as a reactive value.

    Shiny's own timer prints a traceback when it is reset while it waits for its turn.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._seen = worker.status
        self._polling: asyncio.Task[None] | None = None
        self.status = reactive.value(self._seen)

    def refresh(self) -> None:
        """Take the status now, and go on taking it while the worker is busy."""
        latest = self._worker.status
        if latest != self._seen:
            self._seen = latest
            self.status.set(latest)
        if latest.is_busy and self._polling is None:
            self._polling = asyncio.create_task(self._poll())

    def stop(self) -> None:
        """Stop looking. The job goes on."""
        if self._polling is not None:
            self._polling.cancel()

    async def _poll(self) -> None:
        while self._seen.is_busy and self._worker.status == self._seen:
            await asyncio.sleep(POLL_SECONDS)
        async with reactive.lock():
            self._polling = None
            self.refresh()
            await reactive.flush()


@module.ui
def page_ui(page: Page) -> TagList:
    """The place of a `page` in the layout."""
    uploads = [upload_input(role, label, DATA_SUFFIXES) for role, label in page.uploads.items()]
    return TagList(tags.div(*uploads, class_="uploads"), live_output())


@module.server
def page_server(
    input: Inputs,
    output: Outputs,
    session: Session,
    window: Window,
    page: Page,
    is_open: Callable[[], bool],
) -> None:
    """Run and draw a `page` of a `window` while it `is_open`. Its job goes on when it is not."""
    work = window.workspace
    worker = work.worker(page.name, keeps=bool(page.button))
    watch = _Watch(worker)
    status = watch.status

    async def file(request: Request) -> Response:
        return await _file(worker, request)

    address = session.dynamic_route("file", file)  # type: ignore[arg-type]  # it may be async

    def start() -> None:
        now = plan_of(page, work, worker.view)
        if now.work is not None:
            worker.start(now.key, now.work)

    def choose(name: str, value: object) -> None:
        work.choose(page.name, name, value)

    @reactive.calc
    def plan() -> Plan:
        status()  # a finished run may offer new choices
        return plan_of(page, window.watched(), worker.view)

    @reactive.effect(priority=1)
    def follow() -> None:
        if not is_open():
            if not page.button and worker.status.is_busy and plan().key != worker.status.key:
                worker.cancel()  # nobody will see it, and it would slow the open page
            return
        now = plan()
        if now.work is not None and not page.button and now.key != worker.status.key:
            worker.start(now.key, now.work)
        watch.refresh()

    def draw() -> TagChild:
        return _draw(page, plan(), worker, status(), address) if is_open() else ""

    session.on_ended(watch.stop)
    window.offer(session, start, worker.cancel, choose, *page.actions(work))
    for role in page.uploads:
        window.on_upload(input[role], session, partial(work.take_file, role))
    window.show(session, draw)
