from PIL import Image

from ultrajax.configs import Labelling
from ultrajax.datasets.labelled_recordings import LabelledRecordings
from ultrajax.io.labels.marks import Mark, write_textgrid


def test_a_folder_of_images_finds_its_textgrid(phantom_frames, tmp_path, cache_dir):
    folder = tmp_path / "data/take.1"
    folder.mkdir(parents=True)
    for number, frame in enumerate(phantom_frames[0][:4]):
        Image.fromarray(frame).save(folder / f"{number}.png")
    write_textgrid(tmp_path / "data/take.1.TextGrid", {"phones": [Mark(0.05, 0.25, "t")]}, {}, 1)
    table = tmp_path / "table.csv"
    table.write_text("recording,fps\ntake.1,10")
    options = {"labelling": Labelling(), "canvas": (19, 34), "context_ms": (0.0,)}
    examples = LabelledRecordings(folder.parent, cache_dir, table, **options).load()
    assert examples.facts["frames"] == {"t": 2}
