"""`ACTION BASELINE NEW`: `write` both, `compare` them, or `spoil` the last new value."""

import os
import sys

import numpy as np

action, baseline_name, new_name = sys.argv[1:]
delimiter = "," if new_name.endswith(".csv") else None

if action == "compare":
    baseline, new = (np.loadtxt(name, delimiter=delimiter) for name in (baseline_name, new_name))
    sys.exit(0 if np.allclose(new, baseline, rtol=1e-6, atol=0) else 1)

random = np.random.default_rng(1)
values = random.standard_normal((300_000, 10))
noisy = values * (1 + random.uniform(1e-13, 1e-12, values.shape))
if action == "spoil":
    noisy[-1, -1] *= 1.00001
else:
    np.savetxt(baseline_name, values, delimiter=delimiter or " ")
np.savetxt(new_name, noisy, delimiter=delimiter or " ")
# Writing back must not compete with the first rounds.
os.sync()
