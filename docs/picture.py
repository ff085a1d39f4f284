"""Redraws the README's pictures: python docs/picture.py"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import ultrajax
from ultrajax import analysis, plots
from ultrajax.datasets import phantom
from ultrajax.io.labels.marks import read_marks

CONSONANTS = ["k", "t", "r"]


def trace_consonants(folder):
    """Returns each consonant's curves in millimetres, and the last token's frame and contour in pixels."""
    curves = {label: [] for label in CONSONANTS}
    for path in sorted(folder.rglob("*.ult")):
        recording = ultrajax.read_recording(path)
        contours = ultrajax.trace(recording)
        for mark in read_marks(path.with_suffix(".TextGrid")):
            if mark.label not in CONSONANTS:
                continue
            middle = np.abs(contours.times - (mark.start + mark.end) / 2).argmin()
            [frame] = recording.read([middle])
            points = contours.points[middle]
            curves[mark.label].append(analysis.resample(contours.to_mm(points)))
    return curves, frame, points


def photograph_page(folder):
    ultrajax.write_therapy_study(folder / "study", utterances=3)
    table = folder / "recordings.csv"
    names = [path.relative_to(folder / "study").as_posix() for path in folder.glob("study/**/*.ult")]
    table.write_text("recording,palate\n" + "".join(f"{name},palate.csv\n" for name in names))
    ultrajax.trace_files(folder / "study", folder / "traced", recordings=table)
    with ultrajax.reviewing(folder / "traced") as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(address)
        page.wait_for_selector("#message", state="hidden")
        for key in ["t", "x", "Control+z", *["ArrowUp"] * 6]:
            page.keyboard.press(key)
            page.wait_for_timeout(300)
        page.screenshot(path=Path(__file__).with_name("review.png"))


def main():
    with tempfile.TemporaryDirectory() as folder:
        photograph_page(Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        phantom.write_recordings(Path(folder), speakers=1, utterances=8)
        curves, frame, points = trace_consonants(Path(folder))

    figure = Figure(figsize=(10, 3), layout="constrained")
    scan, means = figure.subplots(1, 2)
    plots.contours_over_frame(frame, points, ax=scan)
    scan.set_title("A simulated frame, traced")
    plots.mean_shapes(curves, "Mean shape of each simulated consonant", labels=CONSONANTS, ax=means)
    figure.savefig(Path(__file__).with_name("picture.png"), dpi=90)


if __name__ == "__main__":
    main()
