"""Seconds for 5,000 steps of d3rlpy's DiscreteCQL on an .npz file, without its start-up."""

import sys
import time

import d3rlpy
import numpy as np

dataset = d3rlpy.dataset.MDPDataset(**np.load(sys.argv[1]))
learner = d3rlpy.algos.DiscreteCQLConfig().create()
silent = d3rlpy.logging.NoopAdapterFactory()
start = time.perf_counter()
learner.fit(dataset, 5000, 5000, logger_adapter=silent, show_progress=False)
print(time.perf_counter() - start)
