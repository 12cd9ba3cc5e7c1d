"""`FIELD`: writes baseline.npy, near.npy, which passes, and far.npy, in which every value fails."""

import os
import sys

import numpy as np

values = np.random.default_rng(1).standard_normal((1024, 512, 512), "f4")
if sys.argv[1] == "temperature":
    values += 280
np.save("baseline.npy", values)
np.save("far.npy", values * np.float32(1.01))
np.save("near.npy", values * np.float32(1 + 3e-7))
# Writing back must not compete with the first rounds.
os.sync()
