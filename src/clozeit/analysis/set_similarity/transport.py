"""Word Mover's Distance (Kusner et al. 2015), by exact optimal transport."""

import os

import numpy as np

from clozeit.analysis.set_similarity.arrays import Array, UndefinedScoreError


def compute_word_movers_distance(x: Array, y: Array) -> float:
    """Return the optimal transport cost between the sets ``x`` and ``y``, with uniform word weights."""
    import ot
    from scipy.spatial.distance import cdist

    costs = cdist(x, y)
    max_cost = costs.max()
    if not 0 < max_cost < np.inf:
        return float(max_cost)
    weights = [np.full(len(vectors), 1 / len(vectors)) for vectors in (x, y)]
    # The solver's tolerance is absolute, so the costs are scaled to a maximum of 1.
    transport_plan, log = ot.emd(*weights, costs / max_cost, numItermax=10**9, log=True, center_dual=False)
    if log["warning"]:
        raise UndefinedScoreError(f"the solver stopped early ({log['warning']})")
    return float(np.vdot(transport_plan, costs))


def disable_pot_torch_backend() -> None:
    """Prevent POT from importing torch, which takes seconds.

    The setting applies to the whole process, so the public functions never call this.
    """
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
