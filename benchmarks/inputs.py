"""Simulated inputs of any size. A little is simulated, and repeated."""

import functools
import shutil

import av
import numpy as np
import pydicom
from PIL import Image

from ultrajax.datasets import phantom
from ultrajax.io.contours import CONTOUR_COLUMNS, Contours
from ultrajax.io.labels.marks import Mark, write_textgrid
from ultrajax.io.tables.writing import table_writer, write_records


@functools.cache
def screens(width, height):
    """Two seconds' frames at 60 a second."""
    rng = np.random.default_rng(0)
    utterance, frames = phantom.Utterance.draw(rng, phantom.Speaker.draw(rng)), []
    for moment in utterance.times[:120]:
        fan, screen = (
            Image.fromarray(phantom.PROBE.draw(utterance.scan(rng, moment))),
            Image.new("L", (width, height)),
        )
        screen.paste(fan.resize((width, width * 174 // 320)), (0, (height - width * 174 // 320) // 2))
        frames.append(np.asarray(screen))
    return np.stack(frames)


def write_video(path, seconds, size=(320, 240), rate=60):
    """H.264."""
    seed = path.with_name("seed.mp4")
    with av.open(seed, "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "veryfast"}, width=size[0], height=size[1])
        for frame in screens(*size)[:: 60 // rate]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    with av.open(path, "w") as container:
        for start in range(0, seconds, 2):
            with av.open(seed) as source:
                if not start:
                    stream = container.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    packet.pts += int(start / packet.time_base)
                    packet.dts += int(start / packet.time_base)
                    packet.stream = stream
                    container.mux(packet)


def write_dicom(path, frames):
    dataset = pydicom.Dataset()
    dataset.update({"SOPClassUID": pydicom.uid.UltrasoundMultiFrameImageStorage, "FrameTime": 16.7})
    dataset.set_pixel_data(np.resize(screens(800, 600), (frames, 600, 800)), "MONOCHROME2", 8)
    dataset.save_as(path, enforce_file_format=True)


def write_ult_files(folder, count, frames=60):
    """Of 50 speakers, with their ages."""
    phantom.write_children(
        seed := folder.with_name(f"{folder.name} seed"), children=1, sessions=1, frames=frames
    )
    for number in range(count):
        (folder / str(number % 50)).mkdir(parents=True, exist_ok=True)
        for file in seed.rglob("001A.*"):
            shutil.copy(file, copy := folder / f"{number % 50}/{number}{file.suffix}")
            with copy.open("ab" if file.suffix == ".param" else "r+b") as opened:
                opened.write(f"{number}\n".encode())  # No two are alike, so none is spared its work.
    write_records(folder / "ages.csv", [{"speaker_id": child, "age": 5 + child / 7} for child in range(50)])


def write_study(folder, count, frames=250):
    """`count` contours of 30 speakers, in recordings that each have a TextGrid of 10 intervals."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    utterance, times = phantom.Utterance.draw(rng, phantom.Speaker.draw(rng)), np.arange(frames) / 110
    points = np.stack([utterance.landmarks(time)[:11] for time in times]) + rng.normal(
        0, 0.5, (frames, 11, 2)
    )
    known = {
        "times": times,
        "confidence": rng.uniform(0.6, 1, (frames, 11)),
        "uncertainty": rng.uniform(1.5, 6, (frames, 11)),
        "mm_per_px": 0.4,
        "tip": "right",
    }
    marks = [Mark(index / 5, (index + 1) / 5, label) for index, label in enumerate("patakaraal")]
    with table_writer(folder / "contours.csv", CONTOUR_COLUMNS) as append:
        for block in Contours.of(points, recording="NAME", apex=phantom.PROBE.apex, **known).blocks():
            append(block)
    write_textgrid(folder / "grid", {"phones": marks}, {}, 3)
    header, rows = (folder / "contours.csv").read_text().split("\n", 1)
    with (folder / "contours.csv").open("w") as file:
        print(header, file=file)
        for number in range(count // frames):
            name = f"speaker{number % 30}/{number}"
            file.write(rows.replace("NAME", name))
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / f"{name}.TextGrid").write_bytes((folder / "grid").read_bytes())
