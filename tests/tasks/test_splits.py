import numpy as np
import pytest

from ultrajax import InputError
from ultrajax.tasks.corpus import Corpus


def corpus(speakers, recordings, labels):
    columns = (np.array(list(text)) for text in (speakers, recordings))
    return Corpus(
        {},
        *columns,
        np.full(len(speakers), "train"),
        np.array(list(labels)),
        np.array(list(recordings)),
        "",
        {},
        {},
    )


@pytest.mark.parametrize("seed", range(8))
def test_whole_speakers_are_held_out_but_never_a_classs_only_examples(seed):
    data = corpus("aabbccdd", "12345678", "pppppppk")
    train, test, _ = data.split(0.5, seed)
    assert len(test) == 4
    assert not set(data.speakers[train]) & set(data.speakers[test])
    assert "d" in data.speakers[train]


def test_one_speaker_is_split_by_recording():
    assert corpus("aaaa", "1122", "pkpk").split(0.2, 0).name == "1 held-out recording(s) of 2"
    with pytest.raises(InputError, match="holdout=0"):
        corpus("aaaa", "1122", "ppkk").split(0.2, 0)
