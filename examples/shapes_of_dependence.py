"""Five shapes of data, as seen by Pearson's correlation, a histogram and the KSG estimate."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import entropy

import ksgmi

N_ROWS = 1000


def histogram_estimate(x, y, bins=16):
    counts = np.histogram2d(x, y, bins)[0]
    return entropy(counts.sum(axis=0)) + entropy(counts.sum(axis=1)) - entropy(counts.ravel())


rng = np.random.default_rng(0)
t, unrelated = rng.uniform(-1, 1, size=(2, N_ROWS))
noise, other_noise = rng.normal(scale=0.1, size=(2, N_ROWS))
shapes = {
    "linear": (t, t + 2 * noise),
    "quadratic": (t, t**2 + noise),
    "sine": (t, np.sin(4 * np.pi * t) + 2 * noise),
    "circle": (np.cos(np.pi * t) + other_noise, np.sin(np.pi * t) + noise),
    "independent": (t, unrelated),
}

figure, axes = plt.subplots(1, len(shapes), figsize=(11, 3.2), layout="constrained")
for ax, (name, (x, y)) in zip(axes, shapes.items(), strict=True):
    measures = [
        f"Pearson {np.corrcoef(x, y)[0, 1]:z.2f}",
        f"histogram {histogram_estimate(x, y):z.2f} nats",
        f"KSG {ksgmi.mutual_info(x, y):z.2f} nats",
    ]
    print(f"{name:<12}", ", ".join(measures))
    ax.plot(x, y, ".", markersize=2)
    ax.set(title=name, xlabel="\n".join(measures), xticks=[], yticks=[])
plt.show()
