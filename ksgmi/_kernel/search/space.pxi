# The columns within which neighbours are sought or counted.
#
# Uses: ranking, partition.

cdef struct Space:
    # One variable together with the condition. Rows of different classes are infinitely far apart.
    const Column** numbers
    Py_ssize_t n_rows, n_numbers, n_labels
    Partition classes
    bint euclidean  # within each variable
    Py_ssize_t window  # Theiler's
    const int32_t* times  # only with a window


cdef bint needs_squares(const Space* space) noexcept nogil:
    """Whether the Euclidean norm joins several numbers of one variable. O(dimensions)."""
    cdef Py_ssize_t dim
    for dim in range(1, space.n_numbers):
        if space.euclidean and space.numbers[dim].variable == space.numbers[dim - 1].variable:
            return True
    return False


cdef inline Py_ssize_t count_variables(const Space* space) noexcept nogil:
    """Up to the last that has numbers here, which may be the condition."""
    return space.numbers[space.n_numbers - 1].variable + 1
