# A column's order and its ties, from one sort.
#
# Uses: lanes, numbers, arena, workers, marginal.

cdef extern from * nogil:
    const uint64_t SIGN_BIT "(UINT64_C(1) << 63)"

ctypedef int (*SortKeys)(void* keys, Py_ssize_t count, void* unused) noexcept nogil

cdef extern from *:
    """
    #define numpy_sort(dtype) PyDataType_GetArrFuncs((PyArray_Descr *)(dtype))->sort[NPY_QUICKSORT]
    """
    void* numpy_sort(object dtype)

# NumPy's vectorised sort of integers is several times faster than any argsort.
cdef SortKeys sort_keys = <SortKeys>numpy_sort(np.dtype(np.uint64))


cdef struct Column:
    # A row's `rank` is its place in `order`. Missing values come last, from place `n` on.
    # A level is a distinct value; the missing rows count as level `n_levels`.
    Py_ssize_t n_rows, n, n_levels
    int32_t* order
    int32_t* rank
    int32_t* level  # by place; NULL without ties
    int32_t* level_start
    Py_ssize_t smallest_level, largest_level  # in rows
    double tie_chance  # that two rows drawn with replacement share a level; only with ties
    Py_ssize_t mode  # a level of the largest size
    const int32_t* stable_order  # with ties in row order, once they are shuffled; else NULL
    uint64_t tie_seed  # what they were shuffled by
    double* raw  # unscaled values by place; NULL where only the order matters
    bint is_label, has_minus_infinity, has_plus_infinity
    bint has_gap_level  # the missing rows are the last level instead, and count in `n`
    bint is_evenly_spaced  # known once scaled, and never for normal scores
    const Marginal* marginal  # NULL until scaled
    double log_unit  # of what scaling divided the values by
    Py_ssize_t variable  # within one estimate


cdef inline Py_ssize_t level_at(const Column* column, Py_ssize_t place) noexcept nogil:
    """The level of the row at a place; `n_levels` if it is missing."""
    return column.level[place] if column.level else min(place, column.n)


cdef inline Py_ssize_t first_place(const Column* column, Py_ssize_t level) noexcept nogil:
    """The place at which a level starts."""
    return column.level_start[level] if column.level else level


cdef inline Py_ssize_t level_size(const Column* column, Py_ssize_t level) noexcept nogil:
    """The number of rows in a level; for level `n_levels`, of missing rows."""
    if column.level:
        return column.level_start[level + 1] - column.level_start[level]
    return 1 if level < column.n else column.n_rows - column.n


cdef inline Py_ssize_t count_values(const Column* column) noexcept nogil:
    """The number of rows that are not missing, whether or not the others form a level."""
    return column.n - (level_size(column, column.n_levels - 1) if column.has_gap_level else 0)


cdef inline bint has_infinity(const Column* column) noexcept nogil:
    """Whether any value is infinite."""
    return column.has_minus_infinity or column.has_plus_infinity


cdef inline uint64_t sort_key(double value) noexcept nogil:
    """An integer that sorts like the value, with both zeros equal and NaN last."""
    cdef uint64_t bits = bits_of(value + 0.0)
    bits ^= <uint64_t>(<int64_t>bits >> 63) | SIGN_BIT
    return bits if value == value else ~<uint64_t>0


cdef void rank_column(
    Column* column, const double* values, bint keep_raw, Worker* worker
) noexcept nogil:
    """Fill in a column's order, ranks and levels from its values by row. O(n log n).

    `n_rows` and `is_label` must be set. Tied rows keep their order, and the arrays are in the
    worker's store. `keep_raw` keeps the sorted values too.
    """
    cdef Py_ssize_t n_rows = column.n_rows, n = 0, n_zeros = 0, n_collisions = 0, place
    cdef uint64_t* keys = <uint64_t*>allocate(&worker.scratch, n_rows, sizeof(uint64_t))
    cdef int32_t* order = new_ints(&worker.store, n_rows)
    cdef int32_t* rank = new_ints(&worker.store, n_rows)
    cdef uint64_t row_mask = 0
    if failed(&worker.scratch):
        return

    # The row number replaces the lowest bits of each key, so a plain sort yields the order.
    while row_mask < <uint64_t>n_rows:
        row_mask = 2 * row_mask + 1
    for place in range(n_rows):
        n += values[place] == values[place]
        n_zeros += values[place] == 0
    if n_zeros > n_rows // 4:  # they need no sorting, and wait in `rank`
        key_nonzeros(values, n_rows, row_mask, keys, rank)
    else:
        n_zeros = 0
        for place in range(n_rows):
            keys[place] = sort_key(values[place]) & ~row_mask | place
    if stopped(worker, n_rows):
        return
    sort_keys(keys, n_rows - n_zeros, NULL)
    if stopped(worker, 5.0 * n_rows):
        return
    for place in range(n_rows - n_zeros):
        order[place] = keys[place] & row_mask
    for place in range(1, n - n_zeros):
        n_collisions += keys[place] ^ keys[place - 1] <= row_mask
    column.order, column.rank, column.n = order, rank, n
    mark_tie_free(column)

    cdef double* raw
    if keep_raw or n_collisions or n_zeros:
        raw = new_reals(&worker.store if keep_raw else &worker.scratch, n_rows)
        if not raw:
            return
        for place in range(n - n_zeros):
            if stopped_at(worker, place):
                return
            raw[place] = values[order[place]]
        if n_collisions:
            sort_collisions(keys, row_mask, values, raw, order, n - n_zeros)
        if n_zeros:
            insert_zeros(column, raw, rank, n_zeros)
        if (n_collisions or n_zeros) and not stopped(worker, 2.0 * n):
            find_ties(column, raw, &worker.store)
        column.raw = raw if keep_raw else NULL
    invert(order, rank, n_rows, worker)
    if n and not column.is_label:
        column.has_minus_infinity = values[order[0]] == -INFINITY
        column.has_plus_infinity = values[order[n - 1]] == INFINITY


cdef void key_nonzeros(
    const double* values, Py_ssize_t n_rows, uint64_t row_mask, uint64_t* keys, int32_t* zero_rows
) noexcept nogil:
    """Write the keys of the values that are not zero, and list the other rows."""
    cdef Py_ssize_t count = 0, row, item
    for row in range(n_rows):
        keys[count] = zero_rows[row - count] = row
        count += values[row] != 0
    for item in range(count):
        keys[item] |= sort_key(values[keys[item]]) & ~row_mask


cdef void insert_zeros(
    Column* column, double* raw, const int32_t* zero_rows, Py_ssize_t n_zeros
) noexcept nogil:
    """Put the zeros in their place in the order and the ascending values of the other rows."""
    cdef Py_ssize_t start = bisect(raw, 0, column.n - n_zeros, 0.0, 0.0), end = start + n_zeros
    memmove(column.order + end, column.order + start, (column.n_rows - end) * sizeof(int32_t))
    memcpy(column.order + start, zero_rows, n_zeros * sizeof(int32_t))
    memmove(raw + end, raw + start, (column.n - end) * sizeof(double))
    memset(raw + start, 0, n_zeros * sizeof(double))


cdef void invert(
    const int32_t* order, int32_t* inverse, Py_ssize_t n, Worker* worker
) noexcept nogil:
    """Write the inverse of a permutation of range(n). O(n)."""
    cdef Py_ssize_t segment, place
    for segment in range(count_segments(n)):
        if stopped(worker, 5.0 * SEGMENT):
            return
        for place in range(segment * SEGMENT, min((segment + 1) * SEGMENT, n)):
            inverse[order[place]] = place


cdef void sort_collisions(
    uint64_t* keys, uint64_t row_mask, const double* values, double* raw, int32_t* order,
    Py_ssize_t n,
) noexcept nogil:
    """Sort again, by the bits left out, each run of equal keys that came out in the wrong order."""
    cdef Py_ssize_t place = 1, start, end = 0, member
    while place < n:
        if raw[place] >= raw[place - 1]:
            place += 1
            continue
        start = place - 1
        while start > end and keys[start - 1] ^ keys[place] <= row_mask:
            start -= 1
        end = place + 1
        while end < n and keys[end] ^ keys[place] <= row_mask:
            end += 1
        for member in range(start, end):
            keys[member] = (sort_key(raw[member]) & row_mask) << 32 | <uint32_t>order[member]
        sort_keys(keys + start, end - start, NULL)
        for member in range(start, end):
            order[member] = <uint32_t>keys[member]
            raw[member] = values[order[member]]
        place = end + 1


cdef inline void mark_tie_free(Column* column) noexcept nogil:
    """Make each of a column's n values a level of its own."""
    column.level = column.level_start = NULL
    column.n_levels = column.n
    column.smallest_level = column.largest_level = 1
    column.mode, column.stable_order, column.tie_seed = 0, NULL, 0


cdef void find_ties(Column* column, const Coordinate* ascending, Arena* arena) noexcept nogil:
    """Number a column's levels, given its values, or stand-ins for them, by place. O(n)."""
    cdef Py_ssize_t n = column.n, n_levels = 1, place
    mark_tie_free(column)
    for place in range(1, n):
        n_levels += ascending[place] != ascending[place - 1]
    if n_levels >= n:
        return
    cdef int32_t* level = new_ints(arena, column.n_rows)
    cdef int32_t* start = new_ints(arena, n_levels + 2)
    cdef int32_t current = 0, smallest = n, largest = 0, size
    cdef int64_t squares = 0
    if failed(arena):
        return
    level[0], start[0], start[1] = 0, 0, 1
    for place in range(1, n):
        current += ascending[place] != ascending[place - 1]
        level[place] = current
        start[current + 1] = place + 1
    for place in range(n, column.n_rows):
        level[place] = n_levels
    start[n_levels + 1] = column.n_rows
    for place in range(n_levels):
        size = start[place + 1] - start[place]
        smallest, largest = min(smallest, size), max(largest, size)
        squares += <int64_t>size * size
    column.tie_chance = <double>squares / n / n
    while start[column.mode + 1] - start[column.mode] < largest:
        column.mode += 1
    column.level, column.level_start, column.n_levels = level, start, n_levels
    column.smallest_level, column.largest_level = smallest, largest


cdef void add_gap_level(Column* column, Worker* worker) noexcept nogil:
    """Make a ranked column's missing rows its last level, unless all or none are. O(n)."""
    cdef Py_ssize_t n_values = column.n, place
    if not 0 < n_values < column.n_rows:
        return
    cdef int32_t* levels = new_ints(&worker.scratch, column.n_rows)
    if not levels:
        return
    for place in range(column.n_rows):
        levels[place] = level_at(column, place)
    if column.raw:
        for place in range(n_values, column.n_rows):
            column.raw[place] = NAN
    column.n, column.has_gap_level = column.n_rows, True
    find_ties(column, <const int32_t*>levels, &worker.store)


cdef uint64_t fingerprint(const Column* column) noexcept nogil:
    """A hash of the rows' levels. A column ranked in reverse has its negative. O(n)."""
    cdef const int32_t* order = column.order
    cdef const int32_t* level = column.level
    cdef int32_t place, last = column.n_levels - 1, weight
    cdef uint64_t total = 0
    for place in range(<int32_t>column.n):
        weight = 2 * (level[place] if level else place) - last
        total += <uint64_t>(<int64_t><int32_t>random_word(GOLDEN_GAMMA, order[place]) * weight)
    return total
