"""Restricted Boltzmann machines as pure functions that compose with `jit`, `vmap`, `scan` and `pmap`."""

from ultrajax.rbm.cd import CDState, cd_gradient, cd_init, cd_step, hidden_fit_loss
from ultrajax.rbm.energy import Params, free_energy, hidden_probabilities, init_params, visible_mean
from ultrajax.rbm.gibbs import Chain, Gibbs, run_chain
from ultrajax.rbm.keys import fast_key

__all__ = [
    "CDState",
    "Chain",
    "Gibbs",
    "Params",
    "cd_gradient",
    "cd_init",
    "cd_step",
    "fast_key",
    "free_energy",
    "hidden_fit_loss",
    "hidden_probabilities",
    "init_params",
    "run_chain",
    "visible_mean",
]
