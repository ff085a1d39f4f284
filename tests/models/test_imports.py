import subprocess
import sys

from ultrajax import models


def test_every_public_name_is_there():
    assert "Screener" in models.__all__
    for name in models.__all__:
        assert getattr(models, name).__name__ == name


def test_the_tracer_and_the_screener_load_nothing_that_only_training_needs():
    program = "import sys, ultrajax.models.screener, ultrajax.models.tracer; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    loaded = set(result.stdout.split())
    assert "flax.linen" in loaded
    assert not loaded & {"optax", "ultrajax.rbm"}
