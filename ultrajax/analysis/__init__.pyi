from .curves import mean_sum_of_distances, resample
from .hmm import HMM, decode_hmm, fit_hmm
from .labelling import find_gestures
from .motion import Gesture, gesture_landmarks, landmarks_round, pixel_difference, velocity
from .shape import (
    curvature,
    dorsum_excursion_index,
    fourier_terms,
    modified_curvature_index,
    number_of_inflections,
)
from .smoothing import find_repeats, smooth
from .tracking import Tracked, track

__all__ = [
    "HMM",
    "Gesture",
    "Tracked",
    "curvature",
    "decode_hmm",
    "dorsum_excursion_index",
    "find_gestures",
    "find_repeats",
    "fit_hmm",
    "fourier_terms",
    "gesture_landmarks",
    "landmarks_round",
    "mean_sum_of_distances",
    "modified_curvature_index",
    "number_of_inflections",
    "pixel_difference",
    "resample",
    "smooth",
    "track",
    "velocity",
]
