"""A hidden Markov model over frames' posteriors: gestures last a while, and come in a usual order."""

from typing import TypedDict

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis.labelling import frame_period

_LOOKS = 15  # Neighbouring frames are alike, so a gesture of usual length counts as at most this many.
_UNSEEN = 0.005  # The count given to a succession that training never showed.


class HMM(TypedDict):
    seconds: Float[np.ndarray, " class"]  # How long each lasts, on average.
    followers: Float[np.ndarray, "class class"]  # What comes next; each row sums to 1.


def fit_hmm(
    recordings: np.ndarray,
    frames: Int[np.ndarray, " example"],
    times: Float[np.ndarray, " example"],
    labels: Int[np.ndarray, " example"],
    none: int | None,
) -> HMM:
    """From labelled frames in order. Frames that are absent stand for class `none`, if there is one."""
    count = labels.max() + 1
    same = recordings[1:] == recordings[:-1]
    period = np.median(np.diff(times)[same] / np.diff(frames)[same]) if same.any() else 0.01
    adjacent = same & (np.diff(frames) == 1)
    starts = np.flatnonzero(np.r_[True, ~adjacent | (np.diff(labels) != 0)])
    runs, touching = labels[starts], adjacent[starts[1:] - 1]
    seconds = period * np.bincount(labels) / np.bincount(runs)
    followers = np.full((count, count), _UNSEEN)
    np.add.at(followers, (runs[:-1][touching], runs[1:][touching]), 1)
    if none is not None:
        # Its frames are only a sample, so its length is that of the gaps between gestures.
        kept = np.flatnonzero(labels != none)
        is_gap = (recordings[kept[1:]] == recordings[kept[:-1]]) & (np.diff(frames[kept]) > 1)
        gaps = np.diff(times[kept])[is_gap] - period
        seconds[none] = max(gaps.mean(), period) if gaps.size else np.delete(seconds, none).mean()
        followers[:, none] += np.bincount(runs[np.r_[~touching, True]], minlength=count)
        followers[none] += np.bincount(runs[np.r_[True, ~touching]], minlength=count)
    np.fill_diagonal(followers, 0)
    return HMM(seconds=seconds, followers=followers / followers.sum(1, keepdims=True))


def decode(
    succession: HMM, times: Float[np.ndarray, " frame"], posteriors: Float[np.ndarray, "frame class"]
) -> Float[np.ndarray, "frame class"]:
    """Each frame's posterior given the whole recording, by the forward-backward algorithm. NaN stays NaN."""
    period, seconds = frame_period(times) or 1.0, succession["seconds"]
    stay = np.exp(-period / seconds)
    moves = np.diag(stay) + (1 - stay[:, None]) * succession["followers"]
    evidence = (np.nan_to_num(posteriors, nan=1) + 1e-9) ** min(1, _LOOKS * period / seconds.mean())
    beliefs, prior, later = np.empty(evidence.shape), np.ones(len(seconds)), np.ones(len(seconds))
    for frame, seen in enumerate(evidence):
        beliefs[frame] = prior * seen / (prior @ seen)
        prior = beliefs[frame] @ moves
    for frame in reversed(range(len(evidence))):
        beliefs[frame] *= later
        later = moves @ (later * evidence[frame] / (later @ evidence[frame]))
    return np.where(np.isnan(posteriors), np.nan, beliefs / beliefs.sum(1, keepdims=True))
