"""Reads any file of contours, and applies to each recording in it what the user says of that."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io import frame_times
from ultrajax.io.contour_formats import aaa, deeplabcut, getcontours, own_table, point_lists
from ultrajax.io.contour_formats.files import format_of
from ultrajax.io.contours import MOST_POINTS, Contours
from ultrajax.io.inputs import speakers
from ultrajax.io.inputs.names import plain
from ultrajax.io.inputs.source import Source
from ultrajax.io.settings.resolver import FileValue, own_rate
from ultrajax.io.settings.values import Settings


class Reader:
    """Gives a file's recordings with their roots first and their scale, as far as file or user tells.

    Args:
        with_landmarks: Whether to read `landmarks.csv` too.
        in_pixels: Whether a file of millimetres is to be turned into pixels of the size `mm_per_px`.
    """

    def __init__(self, with_landmarks: bool = True, in_pixels: bool = False) -> None:
        self._with_landmarks = with_landmarks
        self._in_pixels = in_pixels
        self._clients: dict[str, int] = collections.defaultdict(itertools.count(1).__next__)
        self._homes: dict[str, Path] = {}

    def read(self, source: Source) -> Iterator[Contours | InputError]:
        """Each recording, or what is wrong with it alone.

        Raises:
            InputError: If the file as a whole is at fault.
        """
        kind = "autotrace" if source.stills else str(format_of(source.path))
        file_row = source.given.look_up(source.name, source.path.suffix)
        spline = (file_row or Settings()).over(source.given.flags).spline
        is_empty = True
        for found in self._as_stored(source, kind, spline):
            is_empty = False
            if isinstance(found, InputError):
                yield found
                continue
            if (home := self._homes.setdefault(plain(found.recording), source.path)) != source.path:
                raise InputError(
                    f"{source.path} and {home} both hold '{found.recording}'. Give one at a time."
                )
            if not 2 <= found.points.shape[1] <= MOST_POINTS:
                raise InputError(f"{source.path} has too few or too many points. Export 2 to {MOST_POINTS}.")
            try:
                yield self._settled(source, kind, _placed(found, source, kind), file_row)
            except InputError as fault:
                yield fault
        if is_empty:
            raise InputError(f"{source.path} holds no contours. Export it again.")

    def _as_stored(self, source: Source, kind: str, spline: str | None) -> Iterable[Contours | InputError]:
        path, name = source.path, source.name
        readers = {
            "table": lambda: own_table.read_table(path, self._with_landmarks),
            "deeplabcut": lambda: deeplabcut.read_contours(path, name),
            "aaa": lambda: aaa.read_export(path, name, spline, self._clients.__getitem__),
            "getcontours": lambda: [getcontours.read_mat(path, name)],
            "autotrace": lambda: [point_lists.read_autotrace(source.stills, name)],
            "edgetrak": lambda: [point_lists.read_columns(path, name)],
            "shapes": lambda: [point_lists.read_columns(path, name)],
        }
        return readers[kind]()

    def _settled(self, source: Source, kind: str, contours: Contours, file_row: Settings | None) -> Contours:
        where = f"'{contours.recording}' in {source.path}"
        row = source.given.row_of(contours.recording, within=file_row)
        own = _own_values(contours, kind)
        if self._in_pixels and not contours.has_pixels:
            del own["mm_per_px"]
        settings, notes = source.given.resolve(where, row, own)
        if row.time_offset and math.isnan(contours.given.time_offset or 0):
            raise InputError(
                f"{where} was traced by ultrajax 0.2.0, which did not record whether it added this "
                "time_offset. Trace it again, or leave that column out if it did."
            )
        contours = contours.noting(*notes, *_replaced(contours.given, settings))
        contours = _timed(_scaled(_upright(contours, settings, kind), settings), settings)
        return dataclasses.replace(
            contours,
            given=settings.over(contours.given),
            speaker=settings.speaker or contours.speaker,
            session=settings.session or contours.session,
            carried={**contours.carried, **settings.carried},
        )


def _placed(contours: Contours, source: Source, kind: str) -> Contours:
    """With the speaker and the session that its name or its file's place tells, where the file does not."""
    if kind != "table":
        speaker = "/".join(filter(None, [source.speaker, contours.speaker]))
        return dataclasses.replace(contours, speaker=speaker, session=source.session)
    speaker = (
        contours.speaker or speakers.speaker_of(PurePosixPath(contours.recording).parent) or source.speaker
    )
    session = contours.session or speakers.session_of(contours.recording, speaker)
    return dataclasses.replace(contours, speaker=speaker, session=session)


def _own_values(contours: Contours, kind: str) -> dict[str, FileValue]:
    """What was given to an earlier command is not the file's own, and a flag replaces it."""
    given, leave_out = contours.given, "leave it out"
    own = {"crop": FileValue("it is traced already", given.crop, "give --crop to trace")}
    if kind != "aaa":
        own["spline"] = FileValue("it is no AAA export", remedy=leave_out)
    if not contours.has_pixels:
        own["probe_at"] = FileValue("it is in millimetres, with y up", remedy=leave_out, is_final=True)
    elif contours.probe:
        own["probe_at"] = FileValue(
            f"its probe is at the {contours.probe}", contours.probe, "give it to trace", True
        )
    if contours.tip:
        remedy = "trace it again with --tip" if kind == "table" else leave_out
        own["tip"] = FileValue(
            f"its points run to a tip on the {contours.tip}", contours.tip, remedy, is_final=True
        )
    if not contours.has_pixels:
        own["mm_per_px"] = FileValue("it is in millimetres", remedy=leave_out, is_final=True)
    elif contours.px_per_sample:
        own["mm_per_px"] = FileValue(
            "it is scaled by its samples", contours.mm_per_px, "give --samples_per_mm"
        )
    elif contours.mm_per_px and not given.mm_per_px:
        own["mm_per_px"] = FileValue("its recording states its scale", contours.mm_per_px)
    if not contours.px_per_sample:
        remedy = "give mm_per_px, or trace it again if it was"
        own["samples_per_mm"] = FileValue(
            "it is not known to be traced from a .ult file", None, remedy, kind == "table"
        )
    if contours.apex and not given.apex:
        own["apex"] = FileValue("it states its apex", contours.apex)
    rate = frame_times.rate_of(contours.times, contours.frames, contours.images)
    if rate and not given.fps:
        own["fps"] = own_rate(rate, np.ptp(contours.times))
    return own


def _replaced(earlier: Settings, settings: Settings) -> list[str]:
    return [
        f"{name} replaces the one that it had"
        for name in ("mm_per_px", "apex", "fps", "time_offset")
        if (old := getattr(earlier, name)) and (new := getattr(settings, name)) is not None
        if (np.abs(np.subtract(new, old)) > 1e-5).any()
    ]


def _upright(contours: Contours, settings: Settings, kind: str) -> Contours:
    """With its probe's edge and its root first, as far as they can be told."""
    if contours.has_pixels and not contours.probe:
        probe = settings.probe_at or point_lists.probe_edge_of(contours.points)
        if not probe and kind == "shapes":  # Other formats are of pixels, but here y may well run up.
            return contours.noting("its shapes do not tell which way is up; give --probe_at as well as --tip")
        if probe == "top" and not settings.probe_at:
            contours = contours.noting(
                "by how its shapes arch, y runs away from the probe; --probe_at overrules that"
            )
        contours = contours.with_probe_at(probe or "bottom")
    tip = settings.tip or (None if contours.has_pixels else "right")  # AAA's format puts it on the right.
    return contours.facing(tip) if tip and not contours.tip else contours


def _scaled(contours: Contours, settings: Settings) -> Contours:
    if contours.has_pixels:
        scale = settings.mm_per_px
        if not scale and settings.samples_per_mm and contours.px_per_sample:
            scale = 1 / (contours.px_per_sample * settings.samples_per_mm)
        return dataclasses.replace(
            contours, mm_per_px=scale or contours.mm_per_px, apex=settings.apex or contours.apex
        )
    if settings.apex:
        contours = dataclasses.replace(contours, apex=(settings.apex[0], -settings.apex[1]))
    if scale := settings.mm_per_px:
        return dataclasses.replace(
            contours,
            points=contours.points / scale,
            landmarks=contours.landmarks / scale,
            apex=contours.apex and (contours.apex[0] / scale, contours.apex[1] / scale),
            mm_per_px=scale,
            has_pixels=True,
        )
    return contours


def _timed(contours: Contours, settings: Settings) -> Contours:
    """An offset takes the place of the one that an earlier command added, and is never added to it."""
    added = np.nan_to_num(contours.given.time_offset or 0.0)
    offset = added if settings.time_offset is None else settings.time_offset
    times = contours.times
    if settings.fps and settings.fps != contours.given.fps:
        times = frame_times.at_rate(times - added, contours.frames, contours.images, settings.fps) + added
    return dataclasses.replace(
        contours,
        times=(times + (offset - added)).round(6),  # As a table holds them.
        on_audio_clock=contours.on_audio_clock or settings.time_offset is not None,
    )
