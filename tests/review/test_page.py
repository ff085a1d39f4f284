"""The page in a real browser, on simulated recordings."""

import io
import shutil
from fractions import Fraction

import av
import numpy as np
import pandas
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy import ndimage

import ultrajax
from ultrajax.corrections.table import CorrectionsTable
from ultrajax.datasets import phantom

FIRST = "speaker00/000"
CHROMIUM = shutil.which("chromium")

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="These need the program chromium on the PATH.")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a recording in a new tab. No script may fail, and no request may leave the server."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    faults = []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))

    def visit(address, name=FIRST):
        page = context.new_page()
        page.goto(address)
        choose(page, name)
        return page

    yield visit
    context.close()
    assert not faults


def choose(page, name):
    page.locator("#recordings button", has_text=name).click()
    expect(page.locator("#message")).to_be_hidden()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def edit(page, *keys):
    page.evaluate("saving.textContent = ''")
    press(page, *keys)
    expect(page.locator("#saving")).to_have_text("Saved")


def expect_frame(page, frame):
    expect(page.locator("#place")).to_contain_text(f"frame {frame} ")


def saved(folder, name=FIRST):
    return {frame: parts[:11] for frame, parts in CorrectionsTable(folder).by_recording.get(name, {}).items()}


def screenshot(page):
    """Returns the frame's colours, and where on the page its top left pixel's centre is."""
    box = page.locator("#frame").bounding_box()
    left, top = np.ceil([box["x"], box["y"] + 30]).astype(int)  # Below the hint.
    picture = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), float)
    return picture[top : int(box["y"] + box["height"]), left : int(box["x"] + box["width"])], (
        left + 0.5,
        top + 0.5,
    )


def centre_of_brightest(grey):
    labels, _ = ndimage.label(grey > 0.6 * grey.max())
    weights = np.where(labels == labels.flat[grey.argmax()], grey - 0.6 * grey.max(), 0)
    return np.array(ndimage.center_of_mass(weights)[::-1])


def spot_on_page(page):
    colours, corner = screenshot(page)
    return centre_of_brightest(colours.min(-1)) + corner


def dorsum_on_page(page):
    """A point gets a ring when it is selected."""
    plain, corner = screenshot(page)
    press(page, *["ArrowUp"] * 6)
    ring = np.argwhere((screenshot(page)[0] != plain).any(-1))
    return (ring.min(0) + ring.max(0))[::-1] / 2 + corner


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_a_dragged_point_outlasts_a_reload_and_changes_the_measure(visit, address, home):
    def token():
        ultrajax.measure_files(home / "out", home / "measured", plots=0, figures="png")
        return pandas.read_csv(home / "measured/tokens.csv").iloc[0]

    before = token()
    page = visit(address)
    press(page, "t")
    expect_frame(page, before.frame)
    dorsum = dorsum_on_page(page)
    drag(page, dorsum, dorsum - (0, 40))
    expect(page.locator("#saving")).to_have_text("Saved")
    page.reload()
    expect_frame(page, before.frame)
    expect(page.locator("[aria-current]")).to_contain_text("1 corrected")
    assert dorsum_on_page(page) == pytest.approx(dorsum - (0, 40), abs=1)
    after = token()
    assert (before.corrected, after.corrected) == (0, 1)
    assert after.highest_y > before.highest_y + 3


def test_every_edit_by_keyboard_and_back(visit, address, home):
    out = home / "out"
    traced = pandas.read_csv(out / "contours.csv").query("recording == @FIRST and frame == 0")
    page = visit(address)
    edit(page, "ArrowUp", "d", "d", "Shift+W")
    moved = traced[["x_px", "y_px"]].to_numpy() + np.outer(np.arange(11) == 0, (2, -5))
    assert saved(out)[0] == pytest.approx(moved)
    edit(page, "ArrowRight", "c", "x")
    assert np.isnan(saved(out)[1]).all()
    edit(page, "Control+z")
    assert saved(out)[1] == pytest.approx(moved)
    edit(page, "Control+z", "Control+z")
    expect_frame(page, 0)
    assert (list(saved(out)), saved(out)[0][0, 1]) == ([0], pytest.approx(moved[0, 1] + 5))
    edit(page, "Control+Shift+Z")
    assert saved(out)[0] == pytest.approx(moved)
    edit(page, "Delete", "r")
    assert not saved(out)
    assert pandas.read_csv(out / "reviewed.csv").recording.tolist() == [FIRST]


def test_a_failed_write_shows_and_can_be_tried_again(visit, address, home, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    page = visit(address)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fail)
        press(page, "x")
        expect(page.locator("#saving")).to_have_text("Not saved")
        expect(page.locator("#fault")).to_contain_text("corrections.csv: No space left")
    assert not saved(home / "out")
    page.click("#retry")
    expect(page.locator("#saving")).to_have_text("Saved")
    assert list(saved(home / "out")) == [0]


def test_a_second_tab_is_told_of_the_firsts_edit(visit, address, home):
    first, second = visit(address), visit(address)
    edit(first, "x")
    press(second, "ArrowUp", "d")
    expect(second.locator("#fault")).to_contain_text("changed in another tab")
    expect(second.locator("#hint")).to_have_text("Marked as no tongue")
    assert np.isnan(saved(home / "out")[0]).all()


def test_a_label_is_text(visit, address):
    page = visit(address)
    press(page, "t", "t")
    expect(page.locator("#place")).to_contain_text("<script>alert(1)</script><b>")
    assert page.locator("script, b").count() == 1


@pytest.mark.parametrize("speed", ["1", "0.25"])
def test_the_frame_follows_the_sounds_clock(speed, visit, address):
    page = visit(address)
    page.select_option("#speed", speed)
    press(page, "Shift+ArrowRight")
    expect_frame(page, 10)
    page.evaluate("""() => {
        window.seen = [];
        const { get } = Object.getOwnPropertyDescriptor(HTMLMediaElement.prototype, "currentTime");
        let heard = null;
        Object.defineProperty(Audio.prototype, "currentTime", {
            get() {
                heard = [get.call(this), this.playbackRate];
                return heard[0];
            },
        });
        const note = () => heard && seen.push([...heard, place.value]);
        new MutationObserver(note).observe(place, { childList: true });
    }""")
    press(page, " ")
    expect(page.locator("#place")).not_to_contain_text("frame 1")
    period = 1 / phantom.FRAME_RATE
    seen = page.evaluate("seen")
    assert seen[-1][0] > 0
    for heard, rate, place in seen:
        frame = int(place.split()[1])
        assert (rate, frame) == (float(speed), pytest.approx(min(10 + heard / period - 0.5, 72), abs=0.501))


def test_a_session_is_calibrated_by_clicking(visit, address, home):
    page = visit(address)
    page.click("#calibrate")
    page.click("[data-setting=mm_per_px] .click")
    expect(page.locator("#hint")).to_contain_text("No ruler")
    page.mouse.click(600, 200)
    page.mouse.click(600, 400)
    page.keyboard.type("50")
    edit(page, "Enter")
    page.click("[data-setting=palate] .click")
    expect(page.locator("#hint")).to_contain_text("swallow")
    for place in [(500, 200), (600, 150), (700, 170), (400, 400)]:
        page.mouse.click(*place)
    edit(page, "Backspace", "Enter")
    expect(page.locator("[data-setting=palate] output")).to_have_text("3 points")
    table = pandas.read_csv(home / "out/calibration.csv")
    assert len(table.dropna(subset=["mm_per_px", "palate"])) == 2


def write_displayed(path, frames, turns=0, is_mirrored=False, aspect=1):
    """Writes a video that a player turns, mirrors or stretches."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 50, {"qp": "0"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(90 * turns, hflip=is_mirrored)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "gray")))
        container.mux(stream.encode())


def test_a_click_lands_on_the_inputs_own_pixel(visit, tmp_path):
    rng = np.random.default_rng(1)
    utterance = phantom.Utterance.draw(rng, phantom.Speaker.draw(rng))
    (tmp_path / "in").mkdir()
    phantom.write_ult(tmp_path / "in/raw", rng, utterance, utterance.times[:4], 60)
    scans = np.fromfile(tmp_path / "in/raw.ult", np.uint8).reshape(4, phantom.PROBE.scanlines, -1)
    # One bright spot lies deep in a scan that is dimmed.
    lines, samples = np.indices(scans.shape[1:]) / np.reshape(scans.shape[1:], (2, 1, 1))
    spot = np.exp(-(((lines - 0.6) / 0.03) ** 2) - ((samples - 0.8) / 0.05) ** 2)
    scans = (0.5 * scans * (1 - spot) ** 4 + 250 * spot).astype(np.uint8)
    scans.tofile(tmp_path / "in/raw.ult")
    frames = np.stack([phantom.PROBE.draw(scan)[:240, :444] for scan in scans])
    write_displayed(tmp_path / "in/mirrored.mp4", frames, is_mirrored=True)
    write_displayed(tmp_path / "in/turned.mp4", frames, turns=1)
    write_displayed(tmp_path / "in/stretched.mp4", frames[..., ::2], aspect=2)
    ultrajax.trace_files(tmp_path / "in", tmp_path / "out")

    with ultrajax.reviewing(tmp_path / "out") as address:
        page = visit(address, "raw")
        for path in sorted((tmp_path / "in").glob("*.[mu][pl]*")):
            true = centre_of_brightest(ultrajax.read_recording(path).read([0])[0].astype(float))
            choose(page, path.stem)
            for turn_of_wheel in (100, -400, -400):
                press(page, "n")
                page.mouse.move(*spot_on_page(page))
                page.mouse.wheel(0, turn_of_wheel)
                page.evaluate("new Promise(requestAnimationFrame)")
                page.mouse.click(*spot_on_page(page), click_count=11)
                expect(page.locator("#saving")).to_have_text("Saved")
                assert np.linalg.norm(saved(tmp_path / "out", path.stem)[0][0] - true) < 0.5, path.name
