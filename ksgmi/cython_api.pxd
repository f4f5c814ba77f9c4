# ksgmi's estimator for other Cython packages. No function needs the GIL. See docs/embedding.md.

cdef enum Status:
    OK
    INVALID_ARGUMENT
    TOO_FEW_ROWS  # no more than k rows can be used
    INFINITE_VALUE  # which only normal scores can rank
    OUT_OF_MEMORY

cdef enum Scale:
    NORMAL_SCORES
    Z_SCORES
    RAW_VALUES

cdef struct Options:
    Py_ssize_t k
    int algorithm
    Scale scale
    bint euclidean
    Py_ssize_t theiler
    Py_ssize_t n_threads

cdef struct Variable:
    # Row i of column j is data[i * row_stride + j * column_stride]. NaN is missing.
    const double* data
    Py_ssize_t n_columns
    Py_ssize_t row_stride
    Py_ssize_t column_stride
    bint is_label

# The defaults of the Python functions, but on one thread.
cdef Options default_options() noexcept nogil

# Two contiguous columns of numbers under the default options; NaN if there is no estimate.
cdef double mutual_info(
    const double* x, const double* y, Py_ssize_t n_rows, Py_ssize_t k
) noexcept nogil

# Write I(x; y | given) in nats to `result`, or NaN unless OK. `given` and `options` may be NULL.
cdef Status estimate(
    const Variable* x, const Variable* y, const Variable* given, Py_ssize_t n_rows,
    const Options* options, double* result,
) noexcept nogil
