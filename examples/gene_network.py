"""Find the co-regulated genes in simulated single-cell counts."""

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
counts = sparse.csr_array(rng.poisson(depth * rates))
total = counts.sum(axis=1) + rng.poisson(3000 * depth[:, 0])  # with all the other genes

# Deeply sequenced cells have more of every gene. Dividing by the total does not cure that: a count
# of 1 becomes 1 / total in every gene, so the quotients reveal each other.
last_two = counts[:, -2:].toarray().T
divided = ksgmi.mutual_info(*last_two / total)
conditioned = ksgmi.mutual_info(*last_two, given=total)
print(f"Two independent genes score {divided:.2f} when divided by the total,")
print(f"and {conditioned:.2f} as raw counts given the total.\n")

pairs = ksgmi.rank_pairs(counts, given=total)
print(pairs)

ksgmi.plot.network(pairs, names=[f"gene {gene}" for gene in range(N_GENES)])
plt.show()
