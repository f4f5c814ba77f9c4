"""The estimate fades as noise dimensions are added, and k trades spread for bias."""

import matplotlib.pyplot as plt
import numpy as np

import ksgmi

N_ROWS, N_SAMPLES, CORRELATION = 1000, 30, 0.9
TRUTH = -np.log(1 - CORRELATION**2) / 2
WIDTHS = [0, 1, 2, 4, 6, 10]
KS = [1, 2, 3, 5, 10, 20, 50, 100]

rng = np.random.default_rng(0)
by_width, by_k = [], []
for _ in range(N_SAMPLES):
    x, error, *noise = rng.normal(size=(2 + max(WIDTHS), N_ROWS))
    y = CORRELATION * x + np.sqrt(1 - CORRELATION**2) * error
    by_width.append([ksgmi.mutual_info(np.column_stack([x, *noise[:w]]), y) for w in WIDTHS])
    by_k.append([ksgmi.mutual_info(x, y, k=k) for k in KS])

means = np.mean(by_width, axis=0)
bias, spread = np.mean(by_k, axis=0) - TRUTH, np.std(by_k, axis=0, ddof=1)
print(f"Truth {TRUTH:.2f}; estimate {means[0]:.2f}, or {means[-1]:.2f} with {WIDTHS[-1]} of noise")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
left.errorbar(WIDTHS, means, np.std(by_width, axis=0, ddof=1), marker="o", label="estimate ± sd")
left.axhline(TRUTH, color="0.4", linestyle="--", label="truth")
left.set(xlabel="noise columns added to x", ylabel="mutual information (nats)", ylim=(0, None))
left.legend()
right.semilogx(KS, bias, "o-", label="bias")
right.semilogx(KS, spread, "o-", label="standard deviation")
right.axhline(0, color="0.4", linewidth=0.8)
right.set(xlabel="k", ylabel="nats")
right.set_xticks(KS, map(str, KS))
right.minorticks_off()
right.legend()
plt.show()
