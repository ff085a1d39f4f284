"""Restricted Boltzmann machines as pure functions that compose with `jit`, `vmap`, `scan` and `pmap`.

Vectors are rows, and `'` is the transpose. In the equations, v is the visible units, h the binary hidden
units, W the weights, b the visible bias and a the hidden bias. The functions do not check their input.
"""

from ultrajax.rbm.cd import (
    CDState,
    PCDState,
    cd_gradient,
    cd_init,
    cd_step,
    hidden_fit_loss,
    pcd_init,
    pcd_step,
)
from ultrajax.rbm.centred import centring
from ultrajax.rbm.energy import Params, free_energy, hidden_probabilities, init_params, visible_mean
from ultrajax.rbm.gibbs import Chain, Gibbs, complete, run_chain, sample
from ultrajax.rbm.keys import fast_key
from ultrajax.rbm.likelihood import Estimate, ais_log_z, exact_log_z, pseudo_likelihood

__all__ = [
    "CDState",
    "Chain",
    "Estimate",
    "Gibbs",
    "PCDState",
    "Params",
    "ais_log_z",
    "cd_gradient",
    "cd_init",
    "cd_step",
    "centring",
    "complete",
    "exact_log_z",
    "fast_key",
    "free_energy",
    "hidden_fit_loss",
    "hidden_probabilities",
    "init_params",
    "pcd_init",
    "pcd_step",
    "pseudo_likelihood",
    "run_chain",
    "sample",
    "visible_mean",
]
