from .age import age_estimates, age_losses, feature_maps
from .comparisons import shape_differences
from .contours import contours_over_frame
from .gestures import activations, confusions
from .shapes import mean_shapes
from .training import contour_errors, filters, loss_curves, tracer_comparison

__all__ = [
    "activations",
    "age_estimates",
    "age_losses",
    "confusions",
    "contour_errors",
    "contours_over_frame",
    "feature_maps",
    "filters",
    "loss_curves",
    "mean_shapes",
    "shape_differences",
    "tracer_comparison",
]
