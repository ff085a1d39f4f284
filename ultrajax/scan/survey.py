"""What a few frames of a recording show. This is the costly part of finding its scan, and can be kept."""

import numpy as np

from ultrajax.io.recording import Recording, spread
from ultrajax.io.sector import Edge
from ultrajax.scan.findings import CERTAIN, LIKELY, Candidate, Survey
from ultrajax.scan.panes import Frames, Pane, find_panes
from ultrajax.scan.tongue import sight
from ultrajax.scan.view import View
from ultrajax.training.saved_model import shipped_tracer

_FRAMES = 8
_FRAMES_AGAIN = 48  # If those show no tongue: a capture may dwell on forms and menus, or on a swallow.
_MAY_BE_INVERTED = 0.1
_LEAST_CLARITY = 0.93


def survey(recording: Recording) -> Survey:
    """Looks at frames from all over the recording, so that a stretch of it gets the same answer."""
    looks = [spread(len(recording), _FRAMES)]
    if len(recording) > _FRAMES:
        more = spread(len(recording), _FRAMES_AGAIN)
        looks += np.array_split(more, -(-len(more) // _FRAMES))
    best: list[Candidate] = []
    for frames in looks:
        candidates = _candidates(recording, recording.read(frames))
        if candidates and (not best or candidates[0].merit > best[0].merit):
            best = candidates
        if best and best[0].merit > LIKELY:
            break
    return Survey(recording.shape, tuple(best))


def read_pane(frames: Frames, pane: Pane, probe: Edge) -> Candidate:
    """Shows a pane to the tracer. One that may be dark on light is taken the way that looks more a tongue."""
    view = View(pane.sector, pane.sector.box(pane.bounds), shipped_tracer().config.canvas, probe)
    readings = [Candidate(pane.sector, pane.bounds, False, sight(frames, view))]
    if pane.inverted > _MAY_BE_INVERTED:
        readings.append(Candidate(pane.sector, pane.bounds, True, sight(255 - frames, view)))
    return max(readings, key=lambda reading: reading.merit)


def _candidates(recording: Recording, frames: Frames) -> list[Candidate]:
    """Returns them from the best. A pane that the screener doubts counts only if the tracer does not."""
    if recording.sector:
        panes = [Pane(recording.sector, recording.bounds, inverted=0.0, clarity=1.0)]
    else:
        panes = find_panes(frames, recording.bounds)
    candidates = []
    for pane in panes:
        candidate = read_pane(frames, pane, recording.given.probe_at or pane.sector.probe)
        if pane.clarity > _LEAST_CLARITY or candidate.merit > CERTAIN:
            candidates.append(candidate)
    return sorted(candidates, key=lambda candidate: -candidate.merit)
