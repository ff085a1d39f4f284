from .alignment import Alignment, PalateFit, align_palates, align_to_bite_plane
from .comparison import Difference, compare_shapes
from .curves import mean_sum_of_distances, resample
from .hmm import HMM, decode_hmm, fit_hmm
from .labelling import find_gestures
from .motion import Gesture, gesture_landmarks, landmarks_round, pixel_difference, velocity
from .palate import palate_distance
from .shape import (
    curvature,
    dorsum_excursion_index,
    fourier_terms,
    modified_curvature_index,
    number_of_inflections,
)
from .smoothing import find_repeats, smooth
from .timing import Raising, find_raisings, path_noise, raising_of, smooth_path
from .tracking import Tracked, track

__all__ = [
    "HMM",
    "Alignment",
    "Difference",
    "Gesture",
    "PalateFit",
    "Raising",
    "Tracked",
    "align_palates",
    "align_to_bite_plane",
    "compare_shapes",
    "curvature",
    "decode_hmm",
    "dorsum_excursion_index",
    "find_gestures",
    "find_raisings",
    "find_repeats",
    "fit_hmm",
    "fourier_terms",
    "gesture_landmarks",
    "landmarks_round",
    "mean_sum_of_distances",
    "modified_curvature_index",
    "number_of_inflections",
    "palate_distance",
    "path_noise",
    "pixel_difference",
    "raising_of",
    "resample",
    "smooth",
    "smooth_path",
    "track",
    "velocity",
]
