"""The browser lab, in a real Chromium. Every wait is for a condition."""

import http.client
import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import cuelab
from cuelab.app.work import sources

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
WORKBOOKS = Path(__file__).with_name("workbooks")
PATIENCE = 240_000  # milliseconds: the first run may compile
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="there is no chromium on PATH"
)
expect.set_options(timeout=PATIENCE)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def serving(folder, port):
    """The app, which must stop at Ctrl+C and never have printed a traceback."""
    log = folder / "log.txt"
    command = [sys.executable, "-m", "cuelab", "app", "--port", str(port), "--folder", "studies"]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, cwd=folder) as server,
    ):
        try:
            assert f"127.0.0.1:{port}".encode() in server.stdout.readline()
            yield f"http://127.0.0.1:{port}/"
            server.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)
            server.wait(60)
        finally:
            server.kill()
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("app"), free_port()) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    """One context, so that the page's scripts are fetched and compiled once."""
    assert CHROMIUM, "CI needs chromium on PATH"
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        context = chromium.new_context(
            viewport={"width": 1366, "height": 768},
            permissions=["clipboard-read", "clipboard-write"],
        )
        context.set_default_timeout(PATIENCE)
        yield context


@pytest.fixture
def page(browser):
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    yield page
    local = ("http://127.0.0.1:", "data:", "blob:", "file:")
    assert all(url.startswith(local) for url in requests)  # it works offline
    assert not errors
    page.close()


def settle(page):
    """Wait until every action is answered, and the open page's job is over."""
    page.wait_for_selector(
        "body:not([data-waiting]) #window:not([inert]) .tab-pane.active .outcome[aria-busy=false]",
        state="attached",
    )


def start(page, address, name, settings=None):
    """Open a library design through its link, as a study of its own."""
    link = sources.link_of(sources.of_study(cuelab.load(name, settings)))
    page.goto(f"{address}#link={link}")
    page.wait_for_function("window.Shiny && !location.hash && document.querySelector('#name')")
    settle(page)


@contextmanager
def opening(page):
    """What is done inside leads to another study."""
    before = re.search(r"study=\w+", page.url)[0]
    yield
    page.wait_for_url(lambda url: before not in url)
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def menu(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def visit(page, tab):
    page.get_by_role("tab", name=tab, exact=True).click()
    settle(page)
    return page.locator(".tab-pane.active")


def download(page, name):
    with page.expect_download() as waiting:
        press(page, name)
    return waiting.value.path().read_bytes()


def study_of(page, folder):
    settle(page)
    (folder / "study.toml").write_bytes(download(page, "Study file"))
    return cuelab.load(folder / "study.toml")


def paste(page, target, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    target.press("ControlOrMeta+v")


QUICK = {"learner.kind": "rescorla-wagner"}


def test_edit_err_undo_and_download_what_is_shown(page, address, tmp_path):
    start(page, address, "forward-blocking")
    cell = box(page, "main, elemental")
    cell.fill("2Ham+")
    with pytest.raises(cuelab.InputError) as error:
        cuelab.parse_trials("2Ham+")
    expect(page.locator("#editor-body")).to_contain_text(str(error.value))
    expect(page.locator("[aria-invalid]")).to_have_count(1)
    press(page, "Undo")
    expect(cell).to_have_value("8A+")

    cell.fill("")
    cell.press_sequentially("3A+")  # no key is lost to a redraw
    box(page, "main, n").fill("7")
    page.get_by_role("slider", name="drift SD").press("ArrowRight")
    expect(box(page, "drift SD")).to_have_value("0.31")
    box(page, "prior SD").fill("0.5")
    box(page, "hidden SD").fill("2")
    press(page, "Reset hidden SD")
    menu(page, "Learner").select_option("mackintosh")
    expect(box(page, "drift SD")).to_have_count(0)
    menu(page, "Learner").select_option("bayesian")

    study = study_of(page, tmp_path)
    assert str(study.groups["main"].phases[0]) == "3A+"
    assert study.learner == cuelab.Bayesian(drift_sd=0.31, prior_sd=0.5)  # with no particles
    assert (study.name, study.citation) == ("Forward blocking (edited)", "")
    again = cuelab.simulate(study)
    expect(page.locator(".result")).to_contain_text(f"{again.means['mean'][0]:.1f}")
    tables = zipfile.ZipFile(io.BytesIO(download(page, "Tables")))
    shown = pd.read_csv(tables.open("responses.csv"), float_precision="round_trip")
    assert shown["response"].tolist() == again.responses["response"].tolist()
    assert download(page, "PDF").startswith(b"%PDF")

    (tmp_path / "report.html").write_bytes(download(page, "Report"))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_role("heading", name="Forward blocking (edited)")).to_be_visible()
    page.wait_for_function(
        "document.images.length && [...document.images].every(i => i.naturalWidth)"
    )


def test_groups_and_phases_are_copied_moved_set_removed_and_pasted(page, address, tmp_path):
    start(page, address, "forward-blocking", QUICK)
    press(page, "Settings of group main")
    press(page, "Copy")
    press(page, "Move down")
    press(page, "Settings of phase elemental")
    press(page, "Move later")
    menu(page, "Order").select_option("listed")
    menu(page, "Role").select_option("pretraining")
    menu(page, "For").select_option(label="main")
    for name, text in {"Sessions": "3", "Context": "C", "Trace (s)": "5"}.items():
        box(page, name).fill(text)
        box(page, name).press("Enter")
    groups = study_of(page, tmp_path).groups
    assert list(groups) == ["main 2", "main"]
    assert str(groups["main 2"].phases[1]) == "8A+ [listed, pretraining]"
    assert str(groups["main"].phases[1]) == (
        "8A+ [3 sessions, listed, in context C, pretraining, trace 5 s]"
    )
    press(page, "Remove")
    assert study_of(page, tmp_path).phases == ("compound", "test")

    paste(page, box(page, "Paste a table"), "Group\tn\tone\ttest\r\na\t5\t4K+\tK? / X?\r\n")
    expect(box(page, "a, one")).to_have_value("4K+")
    paste(page, box(page, "a, one"), "2K+\tK? / X?\n2X+\tK? / X?\n")
    expect(box(page, "group 2, one")).to_have_value("2X+")
    assert study_of(page, tmp_path).subjects == {"a": 5, "group 2": 5}


def test_files_open_beside_the_work_and_a_typo_is_marked(page, address, tmp_path):
    start(page, address, "backward-blocking", QUICK)
    box(page, "Name of the study").fill("<img src=x onerror=alert(1)>")
    expect(page.locator(".result")).to_be_visible()
    press(page, "Open…")
    large, empty = tmp_path / "large.csv", tmp_path / "empty.csv"
    large.write_text("x" * 2_100_000)
    empty.touch()
    page.set_input_files("#opener-upload", large)
    expect(page.locator("dialog .notice")).to_contain_text("limit is 2 MB")
    page.set_input_files("#opener-upload", empty)
    expect(page.locator("dialog .notice")).to_contain_text("empty.csv: the file holds no table")
    with opening(page):
        page.set_input_files("#opener-upload", WORKBOOKS / "typo.xlsx")

    marked = page.locator("[aria-invalid]")
    expect(marked).to_have_attribute("aria-label", "control, Day 5")  # and not the dash
    marked.fill("8AX+ / 8KL+")
    assert study_of(page, tmp_path).groups == cuelab.load(WORKBOOKS / "design.xlsx").groups
    press(page, "Open…")
    expect(page.get_by_role("button", name="<img src=x", exact=False).first).to_be_visible()
    expect(page.locator("dialog img")).to_have_count(0)


@pytest.mark.slow
def test_a_cancelled_job_frees_its_worker_and_a_result_waits_for_the_user(page, address):
    start(page, address, "beckers2005-exp2", {"subjects": 2, "learner.particles": 200_000})
    sweep = visit(page, "Sweep")
    box(page, "Values").fill("0.1:1:2000")  # far longer than this test would wait
    press(page, "Run the sweep")
    expect(visit(page, "Learning curves").get_by_role("img")).to_be_visible()
    page.get_by_role("tab", name="Sweep").click()
    press(page, "Cancel")  # so it was running all the while
    expect(sweep.get_by_role("status")).to_have_text("Cancelled.")
    menu(page, "Learner").select_option("rescorla-wagner")
    press(page, "Run the sweep")
    expect(page.get_by_alt_text("Sweep of")).to_be_visible()

    power = visit(page, "Power")
    press(page, "Find the power")
    expect(power).to_contain_text("Choose a stated SD or the pilot data under Variability")
    menu(page, "Variability").select_option("sd")
    box(page, "Contrast's SD").fill("25")
    press(page, "Find the power")
    visit(page, "Groups")
    expect(visit(page, "Power")).to_contain_text("The model predicts no effect")
    box(page, "Contrast's SD").fill("30")
    expect(power).to_contain_text("from before your last change")
    expect(power).to_contain_text("The model predicts no effect")


@pytest.mark.slow
def test_a_download_is_the_figure_on_show_and_a_huge_job_leaves_the_study_file(
    page, address, tmp_path
):
    start(page, address, "beckers2005-exp2", {"name": "Before"})
    box(page, "particles").fill("200000")
    box(page, "additive, n").fill("500")
    box(page, "Name of the study").fill("After")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    assert b">Before<" in download(page, "SVG")
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Run again")).to_be_visible()

    box(page, "particles").fill("2000000")
    expect(page.locator(".tab-pane.active")).to_contain_text("past the app's limit")
    assert study_of(page, tmp_path).learner.particles == 2_000_000
    box(page, "additive, n").fill("2")
    box(page, "particles").fill("")
    assert study_of(page, tmp_path).learner.particles is None


@pytest.mark.slow
def test_work_outlasts_a_reload_and_a_restart_and_a_link_opens_it(page, tmp_path):
    port = free_port()
    with serving(tmp_path, port) as address:
        start(page, address, "beckers2006-exp1", QUICK)
        assert study_of(page, tmp_path).contrasts == cuelab.load("beckers2006-exp1").contrasts
        visit(page, "Sweep")
        menu(page, "Vary").select_option(label="trials.compound")
        press(page, "Run the sweep")
        expect(page.get_by_alt_text("Sweep of")).to_be_visible()
        cell = box(page, "subadditive-control, compound")
        cell.fill("4AX+ / 4")
        expect(cell).to_have_attribute("aria-invalid", "true")
        page.reload()
        expect(cell).to_have_value("4AX+ / 4")
        press(page, "Copy a link")
        expect(page.locator("#window > .notice")).to_contain_text("copied")
        link = page.evaluate("navigator.clipboard.readText()")
    expect(page.locator("#stopped")).to_be_visible()

    with serving(tmp_path, port):
        expect(page.locator("#stopped")).to_be_hidden()
        expect(cell).to_have_value("4AX+ / 4")
        expect(page.get_by_alt_text("Sweep of")).to_be_visible()
        assert download(page, "SVG").count(b"<svg") == 1
        press(page, "Undo")
        expect(cell).to_have_value("4AX+")
        with opening(page):
            page.goto(link)
        expect(cell).to_have_value("4AX+ / 4")


@pytest.mark.slow
def test_from_a_workbook_of_ratings_to_a_sample_size(page, address, tmp_path):
    start(page, address, "spicer2021", QUICK)
    expect(visit(page, "Fit")).to_contain_text("Choose a file on the Data page")
    data = visit(page, "Data")
    page.set_input_files("#data-data", WORKBOOKS / "ratings.xlsx")
    expect(data).to_contain_text("which has 144 rows")
    for role, column in {"subject": "Who", "cues": "Food", "response": "How likely"}.items():
        menu(page, role).select_option(column)
    box(page, "Keep rows").fill("Who!=101")
    expect(data).to_contain_text("126 responses from 7 subjects")

    fit = visit(page, "Fit")
    page.get_by_role("checkbox", name="null").check()
    page.get_by_role("checkbox", name="Leave out the intervals").check()
    press(page, "Fit")
    expect(fit.get_by_role("button", name="the study")).to_have_count(2)
    saved = zipfile.ZipFile(io.BytesIO(download(page, "Tables"))).extract(
        "study.toml", tmp_path / "fit"
    )
    fit.get_by_role("button", name="the study").first.click()  # the best
    study, fitted = study_of(page, tmp_path), cuelab.load(saved)
    assert (study.learner, study.task) == (fitted.learner, fitted.task)
    assert study.task.noise_sd > 0

    power = visit(page, "Power")
    press(page, "Find the power")
    expect(power).to_contain_text("Variability comes from response noise")
    menu(page, "Variability").select_option("pilot")
    press(page, "Find the power")
    expect(power).to_contain_text("The SD is from the 7 who answered")


@pytest.mark.slow
def test_the_keyboard_alone_opens_a_design_and_reaches_every_page(page, address):
    def tab_to(target, key="Tab"):
        for _ in range(200):
            if target.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press(key)
        raise AssertionError(f"the keyboard does not reach {target}")

    start(page, address, "overshadowing", QUICK)
    tab_to(page.get_by_role("button", name="Open…"))
    page.keyboard.press("Enter")
    page.keyboard.type("subadditive pretraining rats")
    page.keyboard.press("ArrowDown")  # which opens nothing
    expect(page.locator("#library li:visible")).to_have_count(1)
    with opening(page):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")

    more = page.get_by_role("button", name="Settings of phase compound")
    tab_to(more)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Move earlier")).to_be_focused()
    tab_to(box(page, "Sessions"))
    page.keyboard.type("2\n")
    page.keyboard.press("Escape")
    expect(more).to_be_focused()
    expect(box(page, "irrelevant-control, compound")).to_have_value("4AX+ [2 sessions]")

    tab_to(page.get_by_role("button", name="Skip to the learner"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(menu(page, "Species")).to_be_focused()
    tab_to(page.get_by_role("slider", name="drift SD"))
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("button", name="Reset drift SD")).to_be_enabled()

    tab_to(page.get_by_role("tab", name="Groups"), "Shift+Tab")
    pane = page.locator(".tab-pane.active")
    for tab in page.get_by_role("tab").all()[1:]:
        page.keyboard.press("ArrowRight")
        expect(tab).to_have_attribute("aria-selected", "true")
        settle(page)
        waits = tab.inner_text() in ("Data", "Fit", "Power", "Sweep")
        expect(pane.get_by_role("img")).to_have_count(0 if waits else 1)
        expect(pane.locator(".mistake")).to_be_empty()
        assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")

    menu(page, "Learner").select_option("pearce")
    evidence = visit(page, "Rule evidence")
    expect(evidence).to_contain_text("it has no rules to weigh")
    expect(evidence.get_by_role("img")).to_have_count(0)


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {}, 200),
        ("GET", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ("GET", {"Host": "elsewhere.example"}, 403),
        ("GET", {"Host": "localhost.example"}, 403),
        ("POST", {"Origin": "http://elsewhere.example"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", {"Content-Length": "2000001"}, 413),  # refused before any of it is sent
        ("POST", {"Transfer-Encoding": "chunked"}, 411),
    ],
)
def test_only_its_own_page_and_small_uploads_are_answered(address, method, headers, status):
    connection = http.client.HTTPConnection(address.split("/")[2], timeout=30)
    connection.request(method, "/", headers=headers)
    assert connection.getresponse().status == status
    connection.close()


def test_another_page_cannot_open_a_session(address):
    session = address.replace("http", "ws") + "websocket/"

    def visit(origin):
        with connect(session, origin=origin, proxy=None) as opened:
            return opened.recv(timeout=60)

    assert "sessionId" in visit(address.rstrip("/"))
    with pytest.raises(InvalidStatus, match="403"):
        visit("http://elsewhere.example")


def test_the_page_cannot_name_a_file_to_open(page, address, tmp_path):
    mine = tmp_path / "mine.toml"
    mine.write_text('name = "private"\ngroups = "A+"')
    start(page, address, "extinction", QUICK)
    notice = page.locator("#window > .notice")
    page.evaluate(
        "path => send(document.querySelector('dialog'), ['from_library', path])", str(mine)
    )
    expect(notice).to_contain_text("unknown design")
    claim = [{"name": "mine.toml", "datapath": str(mine)}]
    page.evaluate("claim => Shiny.setInputValue('opener-upload', claim)", claim)
    expect(notice).to_contain_text("not an uploaded file")
