"""Find the co-regulated genes in simulated, normalised single-cell counts."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import sparse

import ksgmi
import ksgmi.plot

N_CELLS, N_GENES, N_MODULES, MODULE_SIZE = 2000, 30, 3, 4

# The first genes form modules that follow one hidden activity each. The rest are independent.
rng = np.random.default_rng(0)
module = np.arange(N_GENES) // MODULE_SIZE
activity = rng.normal(size=(N_CELLS, N_MODULES)).repeat(MODULE_SIZE, axis=1)
rates = np.exp(np.pad(activity, [(0, 0), (0, N_GENES - activity.shape[1])]) - 1)
depth = rng.lognormal(sigma=0.7, size=(N_CELLS, 1))
counts = rng.poisson(depth * rates)
total = counts.sum(axis=1, keepdims=True) + rng.poisson(3000 * depth)  # with all the other genes
expression = sparse.csr_array(np.log1p(1e4 * counts / total))

# A count of 1 becomes the same value in every gene of a cell, so the genes reveal each other.
plain = ksgmi.mutual_info(*expression[:, -2:].toarray().T)
print(f"Two independent genes score {plain:.2f} through the total that they share.\n")

pairs = ksgmi.rank_pairs(expression)  # finds that total, and warns that it is taken as given
print(pairs)

ksgmi.plot.network(pairs, names=[f"gene {gene}" for gene in range(N_GENES)])
plt.show()
