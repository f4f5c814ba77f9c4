"""Find which of six simulated channels drive which, from trials that share a stimulus."""

import matplotlib.pyplot as plt
import numpy as np

import ksgmi
import ksgmi.plot

CHANNELS = ["Fz", "Cz", "Pz", "Oz", "C3", "C4"]
N_TRIALS, N_STEPS = 20, 45
LINKS = {("Oz", "Pz", 1): np.tanh, ("Pz", "Cz", 2): np.abs, ("Cz", "Fz", 1): np.sin}
LINKS |= {("Cz", "C3", 3): np.cos, ("C4", "C3", 1): np.tanh}

# The stimulus reaches each channel at another time, which is no link.
rng = np.random.default_rng(0)
signals = {
    channel: rng.normal(size=(N_TRIALS, N_STEPS)) + 3 * (np.arange(N_STEPS) // 3 == 5 + delay)
    for delay, channel in enumerate(CHANNELS)
}
for step in range(3, N_STEPS):
    for signal in signals.values():
        signal[:, step] += 0.5 * signal[:, step - 1]
    for (source, target, lag), shape in LINKS.items():
        signals[target][:, step] += shape(signals[source][:, step - lag])

X = {channel: signal.ravel() for channel, signal in signals.items()}
trial = np.repeat(np.arange(N_TRIALS), N_STEPS)
network = ksgmi.transfer_entropy_network(X, range(1, 4), groups=trial)
print(network)

ksgmi.plot.network(network)
plt.show()
