"""Check that two platforms give the same bits: `write FILE` on one, then `check FILE` on the other.

The inputs come from uniform draws by exact arithmetic, so no maths library has a say in them.
"""

import sys
from itertools import product

import numpy as np

import ksgmi


def estimates():
    """Yield the name and the values of calls that take each of the kernel's routes."""
    for n, scale, k in product([50, 3000], ["normal", "standard", None], [3, 20]):
        numbers = np.random.default_rng(n).random((n, 8)).cumsum(axis=1)
        rounded = numbers.round(1)
        x, y, z = numbers.T[:3]
        label = ksgmi.categorical(np.floor(4 * z))
        options = {"k": k, "scale": scale}
        calls = {
            "pair": (x, y, {}),
            "algorithm 2": (x, y, {"algorithm": 2}),
            "ties": (rounded[:, 0], y, {}),
            "label": (x, label, {}),
            "condition": (x, y, {"given": z}),
            "Theiler window": (x, y, {"theiler": 5}),
            "vectors": (numbers[:, :4], numbers[:, 4:], {}),
            "tied vectors": (rounded[:, :2], numbers[:, 4:6], {}),
            "Euclidean": (numbers[:, :2], numbers[:, 2:4], {"norm": "euclidean"}),
        }
        for name, (first, second, extra) in calls.items():
            terms = ksgmi.local_mutual_info(first, second, **options, **extra)
            yield f"{name}, {n} rows, {options}", terms
        table = np.column_stack([numbers[:, :4], rounded[:, 4:]])
        yield f"matrix, {n} rows, {options}", ksgmi.mutual_info_matrix(table, **options)
    x, y = np.random.default_rng(0).random((2, 200_000)).cumsum(axis=0)
    yield "large pair", np.array([ksgmi.mutual_info(x, y, k=3, n_threads=2)])


def main(action, file):
    ksgmi.show_config()
    results = dict(estimates())
    if action == "write":
        np.savez(file, **results)
        return
    expected = np.load(file)
    for name, values in results.items():
        np.testing.assert_array_equal(values.view("u8"), expected[name].view("u8"), err_msg=name)
    count = sum(values.size for values in results.values())
    print(f"All {count:,} values of {len(results)} calls have the same bits.")


if __name__ == "__main__":
    main(*sys.argv[1:])
