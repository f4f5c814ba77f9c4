# cython: language_level=3, freethreading_compatible=True
"""The estimator for other Cython packages: `from ksgmi.cython_api cimport mutual_info`.

This module checks the arguments and passes them to the kernel that was chosen for the CPU.
"""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport NAN

from ksgmi._base.backend import core
from ksgmi._input.columns import MAX_ROWS
from ksgmi._base.resources import thread_count

ctypedef Status (*Estimator)(const Variable*, Py_ssize_t, const Options*, double*) noexcept nogil

cdef Estimator kernel = <Estimator>PyCapsule_GetPointer(core.foreign_estimator, b"ksgmi.estimator")
cdef Py_ssize_t most_rows = MAX_ROWS, most_columns = 2**20, most_threads = thread_count(2**20)


cdef Options default_options() noexcept nogil:
    return Options(k=3, algorithm=1, scale=NORMAL_SCORES, euclidean=False, theiler=0, n_threads=1)


cdef double mutual_info(
    const double* x, const double* y, Py_ssize_t n_rows, Py_ssize_t k
) noexcept nogil:
    cdef Variable first = Variable(x, 1, 1, 0, False), second = Variable(y, 1, 1, 0, False)
    cdef Options options = default_options()
    cdef double result
    options.k = k
    estimate(&first, &second, NULL, n_rows, &options, &result)
    return result


cdef Status estimate(
    const Variable* x, const Variable* y, const Variable* given, Py_ssize_t n_rows,
    const Options* options, double* result,
) noexcept nogil:
    cdef Options chosen = options[0] if options else default_options()
    cdef Variable[3] variables
    if not result:
        return INVALID_ARGUMENT
    result[0] = NAN
    if not (
        is_valid(x) and is_valid(y) and (not given or is_valid(given))
        and 0 <= n_rows <= most_rows
        and chosen.k >= 1 and chosen.theiler >= 0 and chosen.n_threads >= 1
        and chosen.scale in (NORMAL_SCORES, Z_SCORES, RAW_VALUES)
        and chosen.algorithm in (1, 2)
    ):
        return INVALID_ARGUMENT
    if n_rows <= chosen.k:
        return TOO_FEW_ROWS
    chosen.n_threads = min(chosen.n_threads, most_threads)
    variables[0], variables[1] = x[0], y[0]
    variables[2] = given[0] if given else Variable(NULL, 0, 0, 0, False)
    return kernel(variables, n_rows, &chosen, result)


cdef inline bint is_valid(const Variable* variable) noexcept nogil:
    return variable != NULL and variable.data != NULL and 1 <= variable.n_columns <= most_columns
