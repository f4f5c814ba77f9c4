"""Noise columns fade the estimate at k = 3 but not at k="auto", and k trades spread for bias."""

import matplotlib.pyplot as plt
import numpy as np

import ksgmi

N_ROWS, CORRELATION = 1000, 0.9
TRUTH = -np.log(1 - CORRELATION**2) / 2
WIDTHS = [0, 2, 5, 10, 20, 40]
KS = [1, 2, 3, 5, 10, 20, 50, 100]

rng = np.random.default_rng(0)
xs, errors = rng.normal(size=(2, 30, N_ROWS))
ys = CORRELATION * xs + np.sqrt(1 - CORRELATION**2) * errors

by_k = [[ksgmi.mutual_info(x, y, k=k) for k in KS] for x, y in zip(xs, ys, strict=True)]
bias, spread = np.mean(by_k, axis=0) - TRUTH, np.std(by_k, axis=0, ddof=1)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
noise = rng.normal(size=(N_ROWS, max(WIDTHS)))
means = {}
for k in 3, "auto":
    by_width = [
        [ksgmi.mutual_info(np.column_stack([x, noise[:, :w]]), y, k=k) for w in WIDTHS]
        for x, y in zip(xs[:4], ys[:4], strict=True)
    ]
    means[k] = np.mean(by_width, axis=0)
    left.errorbar(WIDTHS, means[k], np.std(by_width, axis=0, ddof=1), marker="o", label=f"k = {k}")
    print(f"k = {k}: {means[k][-1]:.2f} with {WIDTHS[-1]} columns of noise, for a true {TRUTH:.2f}")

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
