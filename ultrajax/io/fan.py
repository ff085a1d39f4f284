"""Finds the ultrasound fan in a scanner's picture, and maps it to and from a network's canvas."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

Box = tuple[int, int, int, int]  # left, top, right, bottom; right and bottom are exclusive.

_CODEC_NOISE = 5  # Grey levels by which compression alone moves a still pixel.
_BANNER_GREY = 200  # What stays brighter is no speckle, however the codec makes it flicker.
_SMALLEST_FAN = 0.005  # As a share of the frame: a running clock is smaller.


@dataclasses.dataclass(frozen=True)
class Fan:
    """A convex outline in pixel-edge coordinates, as (x, y) corners."""

    outline: tuple[tuple[int, int], ...]

    @classmethod
    def from_box(cls, box: Box) -> "Fan":
        left, top, right, bottom = box
        return cls(((left, top), (right, top), (right, bottom), (left, bottom)))

    @classmethod
    def around(cls, mask: Bool[np.ndarray, "height width"]) -> "Fan":
        rows = np.flatnonzero(mask.any(axis=1))
        ends = mask[rows].argmax(axis=1), mask.shape[1] - mask[rows, ::-1].argmax(axis=1)
        corners = np.concatenate([np.c_[x, y] for x in ends for y in (rows, rows + 1)])
        return cls(tuple(map(tuple, corners[spatial.ConvexHull(corners).vertices].tolist())))

    @property
    def box(self) -> Box:
        x, y = zip(*self.outline, strict=True)
        return min(x), min(y), max(x), max(y)

    def mask(self, shape: tuple[int, int]) -> Bool[np.ndarray, "height width"]:
        image = Image.new("1", shape[::-1])
        ImageDraw.Draw(image).polygon(self.outline, fill=1)
        return np.asarray(image)


def find_fan(frames: UInt8[np.ndarray, "sample height width"], crop: Box | None = None) -> Fan | None:
    """The outline of the moving speckle within `crop`, or None if the frames show nothing.

    Text, rulers and borders stand still, which tells them from tissue. In a still or frozen picture
    the largest patch that is neither black nor white stands in.
    """
    left, top, right, bottom = crop or (0, 0, frames.shape[2], frames.shape[1])
    frames = frames[:, top:bottom, left:right]
    frames = frames[frames.max(axis=(1, 2)) > frames.min(axis=(1, 2))]  # Blank ones make text blink.
    if not len(frames):
        return None
    brightest = frames.max(axis=0)
    darkest = frames.min(axis=0)
    change = (brightest - darkest) * (darkest < _BANNER_GREY)
    moving = change > _CODEC_NOISE + min(2 * np.quantile(change[::4, ::4], 0.1), 25)
    black = min(np.quantile(brightest[::4, ::4], 0.05), 20)
    lit = _patches(moving | ((brightest > black + _CODEC_NOISE) & (brightest < 250)))
    if moving.mean() < _SMALLEST_FAN:
        fan = _largest(lit, ndimage.morphological_gradient(brightest, 3).clip(max=8))
    else:
        # Dark scans break the speckle into islands, which the fan's grey floor still joins.
        islands = _patches(moving) * _largest(lit, moving)
        sizes = np.bincount(islands.ravel(), weights=islands.ravel() > 0)
        fan = (sizes > 0.03 * sizes.max())[islands]
    return Fan.around(np.pad(fan, ((top, 0), (left, 0)))) if fan.mean() > _SMALLEST_FAN / 2 else None


def _patches(mask: Bool[np.ndarray, "height width"]) -> Int[np.ndarray, "height width"]:
    """Numbers the solid parts of a mask from 1, leaving out specks and thin lines."""
    # The window follows the mask's size and not the frame's, so a larger screen changes nothing.
    window = int(np.sqrt(mask.sum()) / 36) * 2 + 1
    solid = ndimage.uniform_filter(mask.astype(np.float32), window, mode="constant") > 0.6
    return mask * ndimage.maximum_filter(ndimage.label(solid)[0], window // 4 * 2 + 1)


def _largest(
    patches: Int[np.ndarray, "height width"], weight: np.ndarray
) -> Bool[np.ndarray, "height width"]:
    totals = np.bincount(patches.ravel(), weights=weight.ravel(), minlength=2)
    return patches == totals[1:].argmax() + 1


@dataclasses.dataclass(frozen=True)
class View:
    """A fan centred on a canvas of `shape`, at its own aspect ratio, with all else black."""

    fan: Fan
    shape: tuple[int, int]  # height, width
    mirrored: bool = False

    def draw(self, frame: UInt8[np.ndarray, "rows columns"]) -> UInt8[np.ndarray, "height width"]:
        (x, y), (width, height) = self._margin, self._size
        fan = Image.fromarray(frame).resize((width, height), Image.Resampling.BILINEAR, self.fan.box)
        canvas = np.zeros(self.shape, np.uint8)
        canvas[y : y + height, x : x + width] = np.asarray(fan) * self._inside
        return canvas[:, ::-1] if self.mirrored else canvas

    def to_canvas(self, points: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        return self._mirror((points + 0.5 - self.fan.box[:2]) * self.scale + self._margin - 0.5)

    def to_frame(self, points: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        return (self._mirror(points) + 0.5 - self._margin) / self.scale + self.fan.box[:2] - 0.5

    def _mirror(self, points: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        return points * (-1, 1) + (self.shape[1] - 1, 0) if self.mirrored else points

    @functools.cached_property
    def _extent(self) -> np.ndarray:
        return np.ptp(self.fan.outline, axis=0)

    @functools.cached_property
    def _margin(self) -> np.ndarray:
        room = np.array(self.shape[::-1])
        spare = room - self._extent * (room / self._extent).min()
        return np.minimum(np.round(spare / 2), (room - 1) // 2).astype(int)

    @functools.cached_property
    def _size(self) -> np.ndarray:
        return self.shape[::-1] - 2 * self._margin

    @functools.cached_property
    def scale(self) -> np.ndarray:
        return self._size / self._extent

    @functools.cached_property
    def _inside(self) -> Bool[np.ndarray, "height width"]:
        fine = 4  # Pillow rounds corners down, which a finer grid makes harmless.
        mask = Image.new("L", tuple(fine * self._size))
        corners = (np.array(self.fan.outline) - self.fan.box[:2]) * self.scale * fine
        ImageDraw.Draw(mask).polygon(corners.ravel().tolist(), fill=255)
        return np.asarray(mask.reduce(fine)) > 127
