"""Applies what the user says of a recording to contours that were read from a file."""

import dataclasses
import math

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io import frame_times, precision
from ultrajax.io.contour_formats.curve_checks import probe_edge_of
from ultrajax.io.contour_formats.formats import ContourFormat
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.source import Source
from ultrajax.io.settings.resolver import FileValue, stated_rate
from ultrajax.io.settings.values import Settings

_LEAVE_OUT = "leave it out"
_SAME_SETTING = 1e-5  # Values that differ by no more are the same.


def apply_settings(
    contours: Contours,
    source: Source,
    file_format: ContourFormat,
    file_row: Settings | None,
    *,
    in_pixels: bool,
) -> Contours:
    """Returns the contours with their direction, scale, times and speaker, as far as those are given.

    Args:
        contours: One recording, as its file has it.
        source: That file, with the flags and the `--recordings` table.
        file_format: Its format.
        file_row: The row of that table that is for the whole file, if any.
        in_pixels: Whether millimetres are to be turned into pixels of the size `mm_per_px`.

    Raises:
        InputError: If a row of the table asks for what cannot be done.
    """
    where = f"'{contours.recording}' in {source.path}"
    row = source.resolver.row_of(contours.recording, within=file_row)
    file_values = _file_values(contours, file_format)
    if in_pixels and not contours.has_pixels:
        del file_values["mm_per_px"]
    settings, notes = source.resolver.resolve(where, row, file_values)
    if row.time_offset and math.isnan(contours.given.time_offset or 0):
        raise InputError(
            f"{where} was traced by ultrajax 0.2.0, which did not record whether it added this "
            "time_offset. Trace it again, or leave that column out if it did."
        )
    contours = contours.with_notes(*notes, *_replacement_notes(contours.given, settings))
    contours = _oriented(contours, settings, file_format)
    contours = _scaled(contours, settings)
    contours = _timed(contours, settings)
    return dataclasses.replace(
        contours,
        given=settings.over(contours.given),
        speaker=settings.speaker or contours.speaker,
        session=settings.session or contours.session,
        carried={**contours.carried, **settings.carried},
    )


def _file_values(contours: Contours, file_format: ContourFormat) -> dict[str, FileValue]:
    """Returns what the file states or has no use for, by the setting's name.

    What was given to an earlier command is not the file's own, and a flag replaces it.
    """
    given = contours.given
    values = {"crop": FileValue("it is traced already", given.crop, "give --crop to trace")}
    if not file_format.has_splines:
        values["spline"] = FileValue("it is no AAA export", remedy=_LEAVE_OUT)

    if not contours.has_pixels:
        values["probe_at"] = FileValue("it is in millimetres, with y up", remedy=_LEAVE_OUT, is_final=True)
    elif contours.probe:
        reason = f"its probe is at the {contours.probe}"
        values["probe_at"] = FileValue(reason, contours.probe, "give it to trace", is_final=True)
    if contours.tip:
        reason = f"its points run to a tip on the {contours.tip}"
        remedy = "trace it again with --tip" if file_format.is_ours else _LEAVE_OUT
        values["tip"] = FileValue(reason, contours.tip, remedy, is_final=True)

    scale = contours.mm_per_px
    if not contours.has_pixels:
        values["mm_per_px"] = FileValue("it is in millimetres", remedy=_LEAVE_OUT, is_final=True)
    elif contours.px_per_sample:
        values["mm_per_px"] = FileValue("it is scaled by its samples", scale, "give --samples_per_mm")
    elif scale and not given.mm_per_px:
        values["mm_per_px"] = FileValue("its recording states its scale", scale)
    if not contours.px_per_sample:
        values["samples_per_mm"] = FileValue(
            "it is not known to be traced from a .ult file",
            remedy="give mm_per_px, or trace it again if it was",
            is_final=file_format.is_ours,
        )
    if contours.apex and not given.apex:
        values["apex"] = FileValue("it states its apex", contours.apex)

    rate = frame_times.rate_of(contours.times, contours.frames, contours.images)
    if rate and not given.fps:
        values["fps"] = stated_rate(rate, np.ptp(contours.times))
    return values


def _replacement_notes(earlier: Settings, settings: Settings) -> list[str]:
    notes = []
    for name in ("mm_per_px", "apex", "fps", "time_offset"):
        old = getattr(earlier, name)
        new = getattr(settings, name)
        if old and new is not None and (np.abs(np.subtract(new, old)) > _SAME_SETTING).any():
            notes.append(f"{name} replaces the one that it had")
    return notes


def _oriented(contours: Contours, settings: Settings, file_format: ContourFormat) -> Contours:
    """Finds the probe's edge and puts the root first, as far as they can be told."""
    if contours.has_pixels and not contours.probe:
        probe = settings.probe_at or probe_edge_of(contours.points)
        if not probe and file_format.y_may_run_up:
            return contours.with_notes(
                "its shapes do not tell which way is up; give --probe_at as well as --tip"
            )
        if probe == "top" and not settings.probe_at:
            contours = contours.with_notes(
                "by how its shapes arch, y runs away from the probe; --probe_at overrules that"
            )
        contours = contours.with_probe_at(probe or "bottom")
    if contours.tip:
        return contours
    if settings.tip:
        return contours.facing(settings.tip)
    if not contours.has_pixels:  # AAA's format puts the tip on the right.
        return contours.facing("right")
    return contours


def _scaled(contours: Contours, settings: Settings) -> Contours:
    scale = settings.mm_per_px
    if contours.has_pixels:
        if not scale and settings.samples_per_mm and contours.px_per_sample:
            scale = 1 / (contours.px_per_sample * settings.samples_per_mm)
        return dataclasses.replace(
            contours, mm_per_px=scale or contours.mm_per_px, apex=settings.apex or contours.apex
        )
    if settings.apex:  # It is in the file's millimetres, whose y is up.
        x, y = settings.apex
        contours = dataclasses.replace(contours, apex=(x, -y))
    return _in_pixels(contours, scale) if scale else contours


def _in_pixels(contours: Contours, mm_per_px: float) -> Contours:
    apex = None
    if contours.apex:
        x, y = contours.apex
        apex = (x / mm_per_px, y / mm_per_px)
    return dataclasses.replace(
        contours,
        points=contours.points / mm_per_px,
        uncertainty=contours.uncertainty / mm_per_px,
        landmarks=contours.landmarks / mm_per_px,
        landmark_uncertainty=contours.landmark_uncertainty / mm_per_px,
        apex=apex,
        mm_per_px=mm_per_px,
        has_pixels=True,
    )


def _timed(contours: Contours, settings: Settings) -> Contours:
    """An offset takes the place of the one that an earlier command added, and is never added to it."""
    added = np.nan_to_num(contours.given.time_offset or 0.0)
    offset = added if settings.time_offset is None else settings.time_offset
    times = contours.times
    if settings.fps and settings.fps != contours.given.fps:
        times = frame_times.at_rate(times - added, contours.frames, contours.images, settings.fps) + added
    return dataclasses.replace(
        contours,
        times=precision.round_times(times + (offset - added)),
        on_audio_clock=contours.on_audio_clock or settings.time_offset is not None,
    )
