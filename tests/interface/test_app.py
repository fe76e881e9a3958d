"""The browser lab, in a real Chromium."""

import http.client
import io
import os
import shutil
import socket
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import cuelab

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="there is no chromium on PATH"
)
expect.set_options(timeout=60_000)  # the first run may compile


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "cuelab", "app", "--port", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, cwd=tmp_path_factory.mktemp("app")
    ) as server:
        assert f"127.0.0.1:{port}".encode() in server.stdout.readline()
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
        yield f"http://127.0.0.1:{port}/"
        server.kill()


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "CI needs chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def page(browser, address):
    page, requests, errors = browser.new_page(viewport={"width": 1366, "height": 768}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(address)
    expect(page.locator("#view img")).to_be_visible()
    yield page
    assert all(url.startswith((address, "data:")) for url in requests)  # it works offline
    assert not errors
    page.close()


def redraws(page, action):
    before = page.locator("#view img").get_attribute("src")
    action()
    page.wait_for_function(
        "old => (document.querySelector('#view img')?.src ?? old) !== old", arg=before
    )


def slide(page, label):
    """Click the middle of a slider. One that has just been shown takes a moment to respond."""
    slider = page.locator(".shiny-input-container", has_text=label)
    before = slider.locator("input").input_value()
    for _ in range(50):
        slider.locator(".irs-line").click(force=True, delay=100)
        if slider.locator("input").input_value() != before:
            return


def download(page, name):
    with page.expect_download() as waiting:
        page.get_by_role("link", name=name).click()
    return waiting.value.path().read_bytes()


def test_load_edit_err_recover_and_rerun(page, tmp_path):
    page.select_option("#library", "forward-blocking")
    expect(page.locator("#view")).to_contain_text("K - X")
    cell = page.get_by_label("main, elemental")
    expect(cell).to_have_value("8A+")
    redraws(page, lambda: cell.fill("2A+"))

    cell.fill("2Ham+")
    with pytest.raises(cuelab.InputError) as error:
        cuelab.parse_trials("2Ham+")
    expect(page.locator(".is-invalid + .mistake")).to_have_text(str(error.value))
    redraws(page, lambda: cell.fill("3A+"))
    expect(page.locator(".is-invalid")).to_have_count(0)
    redraws(page, lambda: page.get_by_label("main, n").fill("7"))
    redraws(page, lambda: slide(page, "drift SD"))

    (tmp_path / "study.toml").write_bytes(download(page, "Study file"))
    again = cuelab.simulate(tmp_path / "study.toml")
    assert str(again.study.groups["main"].phases[0]) == "3A+"
    assert again.study.learner.drift_sd != 0.3
    assert again.study.learner.particles is None  # nobody asked for a count
    tables = zipfile.ZipFile(io.BytesIO(download(page, "Tables")))
    shown = pd.read_csv(tables.open("responses.csv"), float_precision="round_trip")
    assert shown["response"].tolist() == again.responses["response"].tolist()
    assert len(shown) == 7 * 4
    expect(page.locator("#view")).to_contain_text(f"{again.means['mean'][0]:.1f}")
    assert b"<svg" in download(page, "Figure (SVG)")
    assert download(page, "Figure (PDF)").startswith(b"%PDF")


def test_every_tab_draws(page):
    tabs = {
        "Learning curves": "Learning curves",
        "Rule evidence": "Evidence",
        "Theories": "Theories",
        "Particles": "particles",
    }
    for tab, description in tabs.items():
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_alt_text(description)).to_be_visible()
    redraws(page, lambda: slide(page, "After trial"))
    page.get_by_role("tab", name="Power").click()
    page.get_by_role("button", name="Find the power").click()
    expect(page.locator("#view")).to_contain_text("far more alike")
    page.locator("#sd").fill("25")
    page.locator("#sd").blur()
    page.get_by_role("button", name="Find the power").click()
    expect(page.locator("#view")).to_contain_text("Assumed effect")


def test_uploads(page, tmp_path, command):
    bad, good, large = (tmp_path / name for name in ("bad.csv", "good.csv", "large.csv"))
    bad.write_text("group,training\ng,8A\n")
    good.write_text("group,training\n<img src=x onerror=alert(1)>,8A+\n")
    large.write_text("x" * 2_100_000)
    page.set_input_files("#upload", bad)
    expect(page.locator("#problem")).to_have_text(command("run", "bad.csv").err)
    page.set_input_files("#upload", large)
    expect(page.locator("#problem")).to_contain_text("limit is 2 MB")
    page.set_input_files("#upload", good)
    expect(page.locator("#view")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator("#problem")).to_have_text("")
    expect(page.locator("img")).to_have_count(1)


def test_emptying_the_particles_box_takes_the_count_away(page, tmp_path):
    box = page.get_by_role("spinbutton", name="Particles")
    expect(box).to_have_value(str(cuelab.load("beckers2005-exp2").learner.particles))
    redraws(page, lambda: box.fill(""))
    (tmp_path / "study.toml").write_bytes(download(page, "Study file"))
    assert cuelab.load(tmp_path / "study.toml").learner.particles is None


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


def test_the_library_box_takes_no_path(page, tmp_path):
    (tmp_path / "mine.toml").write_text('name = "private"\ngroups = "A+"')
    page.evaluate("path => Shiny.setInputValue('library', path)", str(tmp_path / "mine.toml"))
    expect(page.locator("#problem")).to_contain_text("unknown design")


def test_a_long_job_can_be_cancelled_and_a_huge_one_is_refused(page):
    particles = page.get_by_role("spinbutton", name="Particles")
    page.get_by_label("additive, n", exact=True).fill("500")
    particles.fill("2000000")
    expect(page.locator("#problem")).to_contain_text("past the app's limit")
    particles.fill("200000")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#view")).to_contain_text("Cancelled")
    particles.fill("50")
    expect(page.locator("#view img")).to_be_visible()


def test_groups_and_phases_can_be_added(page):
    page.get_by_role("button", name="Add a phase").click()
    redraws(page, lambda: page.get_by_label("additive, phase 5", exact=True).fill("8A-"))
    page.get_by_role("button", name="Add a group").click()
    expect(page.locator("#view")).to_contain_text("group 3")
    expect(page.get_by_label("additive, phase 5", exact=True)).to_have_value("8A-")
    redraws(page, lambda: page.get_by_label("Learner").select_option("mackintosh"))
    expect(page.get_by_text("theta")).to_be_visible()
