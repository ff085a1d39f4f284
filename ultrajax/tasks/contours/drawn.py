"""Berry & Fasel's label, the trace drawn as a small image, and the polar read-out that undoes it."""

from typing import TypedDict

import jax
import jax.numpy as jnp
import numpy as np
import scipy  # Loads `interpolate` on first use, which tracing never comes to.
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Bool, Float, Int
from PIL import Image

HEIGHT, WIDTH = 19, 34
POINTS = 32
_FINE = 10  # Traces are drawn this many times larger, then reduced.
_RAYS = 101
_RIDGE = 0.3  # A ray whose peak is lower has missed the tongue.


class Drawing(TypedDict):
    """Where on the canvas the label image lies, and which of its pixels are units."""

    corner: Float[np.ndarray, "2"]  # Of the box round the training traces, on the canvas.
    extent: Float[np.ndarray, "2"]
    kept: Int[np.ndarray, " unit"]  # The pixels that some training trace touches.


def fit(traces: Float[np.ndarray, "example point 2"]) -> Drawing:
    """Fits the label image to the training traces."""
    corner = traces.min((0, 1))
    extent = np.quantile(traces.max(1), 0.99, axis=0).astype(np.float32) - corner
    whole = Drawing(corner=corner, extent=extent, kept=np.arange(HEIGHT * WIDTH))
    touched = np.any([_reduced(whole, trace) > 0.01 for trace in traces], axis=0)
    return Drawing(corner=corner, extent=extent, kept=np.flatnonzero(touched).astype(np.int32))


def draw(drawing: Drawing, trace: Float[np.ndarray, "point 2"]) -> Float[np.ndarray, " unit"]:
    """Returns a trace as label units, with a peak of 1 in each column that it crosses."""
    image = _reduced(drawing, trace)
    peaks = image.max(0)
    return np.maximum(image / np.where(peaks < 0.01, 1, peaks), 0).ravel()[drawing["kept"]]


def _reduced(drawing: Drawing, trace: np.ndarray) -> Float[np.ndarray, "height width"]:
    x, y = ((trace - drawing["corner"]) / drawing["extent"]).T
    x, order = np.unique(x, return_index=True)
    columns, rows = ((np.arange(size * _FINE) + 0.5) / (size * _FINE) for size in (WIDTH, HEIGHT))
    # A plain cubic spline would swing wildly where a contour doubles back in x.
    heights = scipy.interpolate.PchipInterpolator(x, y[order], extrapolate=False)(columns)
    fine = np.nan_to_num(np.exp(-np.square((rows[:, None] - heights) / 0.01))).astype(np.float32)
    return np.asarray(Image.fromarray(fine).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))


def read_out(
    drawing: Drawing, units: Float[Array, " unit"]
) -> tuple[Float[Array, "point 2"], Float[Array, " point"], Bool[Array, ""]]:
    """Returns the ridge along rays from below the image, its heights, and whether there is one."""
    image = jnp.zeros(HEIGHT * WIDTH).at[drawing["kept"]].set(units).reshape(HEIGHT, WIDTH)
    rays = jnp.arange(_RAYS)
    radii = jnp.linspace(0, 2 * HEIGHT, _RAYS)

    def place(ray: Array, radius: Array) -> tuple[Array, Array]:
        angle = jnp.pi * (1 - ray / (_RAYS - 1))
        row = round(1.2 * HEIGHT) - 1 - radius * jnp.sin(angle)
        column = round(WIDTH / 2) - 1 + radius * jnp.cos(angle)
        return row, column

    polar = map_coordinates(image - image.min(), place(rays[:, None], radii), order=1) + image.min()
    ridge = jax.nn.softmax(polar / 0.05) @ radii
    peaks = polar.max(1)
    is_hit = peaks > _RIDGE
    first = jnp.argmax(is_hit)
    last = _RAYS - 1 - jnp.argmax(is_hit[::-1])
    chosen = jnp.linspace(first, last, POINTS)

    def smoothed(ray: Array) -> Array:
        nearness = jnp.exp(-0.5 * jnp.square((rays - ray) / 2))
        weights = jnp.where((rays >= first) & (rays <= last), nearness, 0)
        return jnp.polyfit(rays - ray, ridge, 1, w=jnp.sqrt(weights))[1]

    row, column = place(chosen, jax.vmap(smoothed)(chosen))
    shares = jnp.stack([(column + 0.5) / WIDTH, (row + 0.5) / HEIGHT], -1)
    points = shares * drawing["extent"] + drawing["corner"]
    return points, jnp.interp(chosen, rays, peaks).clip(0, 1), is_hit.sum() > 1
