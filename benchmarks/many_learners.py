"""Fit, recover and plan for 500 simulated learners. Run it on two versions to compare them.

    python benchmarks/many_learners.py [SEED]

Each call has a process of its own, so its CPU seconds include any compiling.
"""

import subprocess
import sys
from functools import partial

from timing import timed  # isort: split

import own_learners

import helpers as h

PEOPLE = 500
MODELS = {name: h.get_model(name) for name in ("rl-softmax", "rl-bandit")}
MODELS |= {"own-scalar": own_learners.scalar, "own-vector": own_learners.vector}


def seconds(model: h.Model, verb: str, seed: int) -> float:
    design = model.design()
    if verb == "fit":
        work = partial(h.fit, model, h.simulate(model, design, PEOPLE, seed))
    elif verb == "recover":
        work = partial(h.recover, model, design, PEOPLE, seed)
    else:
        work = partial(h.power, model, design, model.parameters[0].name, 0.5, [20], PEOPLE, seed)
    return timed(partial(work, workers=1))[0]


if __name__ == "__main__":
    seed, *one = sys.argv[1:] or ["1"]
    if one:
        print(f"{one[1]} {seconds(MODELS[one[0]], one[1], int(seed)):.2f}", end="  ")
    for name in () if one else MODELS:
        print(f"\n{name}:", end=" ", flush=True)
        for verb in ("fit", "recover", "power"):
            subprocess.run([sys.executable, __file__, seed, name, verb], check=True)
