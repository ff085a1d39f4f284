"""From a survey to a recording's scan: where it is, which way it faces, and whether it can be used."""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io.contours import Status
from ultrajax.io.recording import Recording
from ultrajax.io.sector import Box, Edge, Sector
from ultrajax.io.settings.values import Side
from ultrajax.scan.findings import LIKELY, POSSIBLE, Candidate, Survey
from ultrajax.scan.view import View

_DECISIVE = 20.0  # Evidence for the tip's side that overrules a format.
_BEYOND_DOUBT = 45.0  # An even, simulated tongue has shown 41 for the wrong side.
_DOUBTFUL = 4.0
_CLOSE_MERIT = 0.95
_CORNER = 0.065  # Of a sector's width: what a tight view may lose on each side.
# A tongue that reaches these shares of the depth is shown with these shares of it.
_SHALLOW_REACH = 0.45, 0.6
_SHOWN_DEPTH = 0.65, 1.0


@dataclasses.dataclass(frozen=True)
class Scan:
    """The part of a recording's frames that is its scan."""

    sector: Sector
    bounds: Box  # The part of the frame that may be used.
    probe: Edge = "bottom"
    tip: Side = "right"
    is_inverted: bool = False
    may_be_covered: bool = True  # Raw scanlines have nothing written on them.
    reach: float = 1.0  # Of the tongue into the sector, as a share of the depth.

    def light_on_dark(self, frames: np.ndarray) -> np.ndarray:
        """Returns one frame or several with echoes light on dark."""
        return 255 - frames if self.is_inverted else frames

    def view(self, shape: tuple[int, int], tight: bool = False) -> View:
        """Returns the view for a network whose canvas has this shape.

        A `tight` view enlarges the tongue. It leaves out the corners of a sector that is wider than the
        canvas, and the far part of one that is much deeper than the tongue.
        """
        box = self._tight_box(shape) if tight else self.sector.box(self.bounds)
        return View(self.sector, box, shape, self.probe, self.tip)

    def _tight_box(self, shape: tuple[int, int]) -> Box:
        depth = self.sector.depth * float(np.interp(self.reach, _SHALLOW_REACH, _SHOWN_DEPTH))
        near = dataclasses.replace(self.sector, depth=depth)
        # Corners are (x, y). The axis `across` runs from root to tip, and `along` from the probe.
        start, stop = np.reshape(near.box(self.bounds), (2, 2)).tolist()
        across, along = (0, 1) if self.probe in ("bottom", "top") else (1, 0)
        outline = near.outline()[:, across]
        corner = _CORNER * np.ptp(outline)
        width_that_fills = (stop[along] - start[along]) * shape[1] / shape[0]
        spare = min((stop[across] - start[across] - width_that_fills) / 2, corner)
        if spare > 0:  # A side that the picture has already cut off loses no more.
            start[across] += max(round(min(spare, outline.min() + corner - start[across])), 0)
            stop[across] -= max(round(min(spare, stop[across] - outline.max() + corner)), 0)
        return start[0], start[1], stop[0], stop[1]


@dataclasses.dataclass(frozen=True)
class Verdict:
    """A recording's `Scan`, if it has one that can be used, and what to tell of it."""

    scan: Scan | None
    status: Status
    notes: tuple[str, ...] = ()  # With the cause and the remedy of any other status than "ok".
    tip_from: str = ""
    evidence: float = 0.0

    def usable_scan(self, recording: Recording, orient: bool = True) -> Scan:
        """Returns the scan, for work that cannot go on without one.

        Args:
            recording: The one that was judged.
            orient: If false it is taken as it lies, but for what the user says of the probe and the tip.

        Raises:
            InputError: If it has none.
        """
        if self.scan is None:
            raise InputError(f"{recording.path} has the status '{self.status}': {self.notes[0]}.")
        if orient:
            return self.scan
        given = recording.given
        return dataclasses.replace(self.scan, probe=given.probe_at or "bottom", tip=given.tip or "right")

    def doubting(self, *doubts: str) -> "Verdict":
        """Returns the verdict with the status "check" for these reasons, if there are any."""
        status = "check" if doubts and self.status == "ok" else self.status
        return dataclasses.replace(self, status=status, notes=(*self.notes, *doubts))


def judge(recording: Recording, survey: Survey) -> Verdict:
    """Judges by the recording's own evidence alone, so that its company cannot change its contours."""
    if not survey.candidates:
        return Verdict(
            None,
            "not ultrasound",
            ("no ultrasound scan was found in it; if it has a small one, give --crop",),
        )
    best, *others = survey.candidates
    given = recording.given
    doubts = []
    # Frames in which the tracer sees nothing tell nothing: the probe may only have been lifted.
    if best.sighting.likeness is not None and best.merit < LIKELY:
        if best.merit < POSSIBLE and not given.tip:
            cause = "its scan does not look like a midsagittal tongue; if it is one, give --tip, and check it"
            return Verdict(None, "no tongue", (cause,))
        doubts.append("its scan may not be of a midsagittal tongue; check its overlay")
    probe = given.probe_at or best.sector.probe
    if probe != best.sector.probe:
        doubts.append(
            f"the probe was taken as at the {probe}, but looks at the {best.sector.probe}; check --probe_at"
        )
    tip, tip_from, tip_doubts = _tip(recording, best)
    notes = ["its echoes are dark on light, and were inverted"] if best.is_inverted else []
    if others:
        box = ",".join(map(str, best.sector.box(best.bounds)))
        notes.append(
            f"of its {len(others) + 1} panes, the one at {box} is most like a midsagittal tongue; "
            "--crop picks another"
        )
        if others[0].merit > _CLOSE_MERIT * best.merit:
            doubts.append("another pane looks as much like one; check its overlay")
    may_be_covered = recording.sector is None
    scan = Scan(best.sector, best.bounds, probe, tip, best.is_inverted, may_be_covered, best.sighting.reach)
    return Verdict(scan, "ok", tuple(notes), tip_from, best.sighting.evidence).doubting(*doubts, *tip_doubts)


def compare_tips(recordings: Sequence[Recording], verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Doubts a tip that differs from those of its folder and frame size, which as a rule share a set-up."""
    set_ups = [(recording.path.resolve().parent, recording.shape) for recording in recordings]
    pools: dict[tuple, float] = collections.defaultdict(float)
    for set_up, verdict in zip(set_ups, verdicts, strict=True):
        pools[set_up] += np.clip(verdict.evidence, -_DECISIVE, _DECISIVE)
    compared = []
    for set_up, verdict in zip(set_ups, verdicts, strict=True):
        is_odd = pools[set_up] * np.sign(verdict.evidence) < -_DOUBTFUL
        if is_odd and verdict.scan and verdict.tip_from == "model":
            verdict = verdict.doubting(
                f"the tip looks {verdict.scan.tip}, unlike in the rest of its folder; check its overlay"
            )
        compared.append(verdict)
    return compared


def _tip(recording: Recording, candidate: Candidate) -> tuple[Side, str, list[str]]:
    """Returns the side, where that comes from, and any doubt of it."""
    seen: Side = "right" if candidate.sighting.evidence >= 0 else "left"
    weight = abs(candidate.sighting.evidence)
    if recording.tip and (recording.given.tip or recording.tip == seen or weight <= _DECISIVE):
        origin = "given" if recording.given.tip else "format"
        doubt = f"the tip was taken as {recording.tip} ({origin}), but looks {seen}; check, and set --tip"
        return recording.tip, origin, [doubt] if recording.tip != seen and weight > _DOUBTFUL else []
    if recording.tip and weight <= _BEYOND_DOUBT:
        return seen, "model", [f"the tip was taken as {seen}, against its format; check, and set --tip"]
    return seen, "model", [] if weight > _DOUBTFUL else ["the tip's side is unclear; check, and set --tip"]
