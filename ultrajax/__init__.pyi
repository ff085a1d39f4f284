from .errors import InputError
from .io.contours import Contours
from .io.inputs.finding import read_recording
from .io.recording import Recording
from .jobs.age import estimate_ages
from .jobs.convert import convert_files
from .jobs.demo import run_demo
from .jobs.gestures import label_gestures
from .jobs.measure.job import measure_files
from .jobs.outcome import Outcome
from .jobs.practice import write_practice_study, write_therapy_study
from .jobs.trace.job import trace_files
from .jobs.trace.recording import trace
from .jobs.train import evaluate, finetune, prepare, pretrain, train
from .papers.berry_fasel.contours import reproduce_contours
from .papers.berry_fasel.gestures import reproduce_gestures
from .papers.xu_csapo_feng import reproduce_age
from .review.server import reviewing
from .tasks.report import Report

__version__: str
__all__ = [
    "Contours",
    "InputError",
    "Outcome",
    "Recording",
    "Report",
    "convert_files",
    "estimate_ages",
    "evaluate",
    "finetune",
    "label_gestures",
    "measure_files",
    "prepare",
    "pretrain",
    "read_recording",
    "reproduce_age",
    "reproduce_contours",
    "reproduce_gestures",
    "reviewing",
    "run_demo",
    "trace",
    "trace_files",
    "train",
    "write_practice_study",
    "write_therapy_study",
]
