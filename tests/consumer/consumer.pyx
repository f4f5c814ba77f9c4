# cython: language_level=3, boundscheck=False, freethreading_compatible=True
"""Thin wrappers that call each function of ksgmi's C-level interface without the GIL."""

from cython.parallel cimport prange

from ksgmi cimport cython_api as ksg

import numpy as np

STATUS_NAMES = {
    ksg.OK: "OK",
    ksg.INVALID_ARGUMENT: "INVALID_ARGUMENT",
    ksg.TOO_FEW_ROWS: "TOO_FEW_ROWS",
    ksg.INFINITE_VALUE: "INFINITE_VALUE",
    ksg.OUT_OF_MEMORY: "OUT_OF_MEMORY",
}
SCALES = {"normal": ksg.NORMAL_SCORES, "standard": ksg.Z_SCORES, None: ksg.RAW_VALUES}


def scores(const double[::1, :] X, const double[::1] y, Py_ssize_t k, int n_threads):
    cdef double[::1] result = np.empty(X.shape[1])
    cdef Py_ssize_t column
    for column in prange(X.shape[1], nogil=True, num_threads=n_threads):
        result[column] = ksg.mutual_info(&X[0, column], &y[0], X.shape[0], k)
    return np.asarray(result)


cdef ksg.Variable variable(const double[:, :] values, bint is_label) noexcept nogil:
    cdef Py_ssize_t item = sizeof(double)
    return ksg.Variable(
        &values[0, 0], values.shape[1], values.strides[0] // item, values.strides[1] // item,
        is_label,
    )


def estimate(
    const double[:, :] x, const double[:, :] y, const double[:, :] given=None, *,
    bint y_is_label=False, n_rows=None, **changes,
):
    """Return the status's name and the value. Options are NULL unless some are changed."""
    cdef ksg.Options options = ksg.default_options()
    if "scale" in changes:
        changes["scale"] = SCALES.get(changes["scale"], len(SCALES))
    options = <dict>options | changes
    cdef const ksg.Options* chosen = &options if changes else NULL
    cdef ksg.Variable first = variable(x, False), second = variable(y, y_is_label), third
    cdef const ksg.Variable* condition = NULL
    if given is not None:
        third, condition = variable(given, False), &third
    cdef Py_ssize_t rows = x.shape[0] if n_rows is None else n_rows
    cdef double value = 0
    cdef ksg.Status status
    with nogil:
        status = ksg.estimate(&first, &second, condition, rows, chosen, &value)
    return STATUS_NAMES[status], value


def statuses_with_null_pointers():
    cdef double[5] values = [0, 1, 2, 3, 4]
    cdef double value
    cdef ksg.Variable good = ksg.Variable(&values[0], 1, 1, 0, False)
    cdef ksg.Variable hollow = ksg.Variable(NULL, 1, 1, 0, False)
    return {
        STATUS_NAMES[ksg.estimate(NULL, &good, NULL, 5, NULL, &value)],
        STATUS_NAMES[ksg.estimate(&good, NULL, NULL, 5, NULL, &value)],
        STATUS_NAMES[ksg.estimate(&good, &good, &hollow, 5, NULL, &value)],
        STATUS_NAMES[ksg.estimate(&good, &good, NULL, 5, NULL, NULL)],
    }
