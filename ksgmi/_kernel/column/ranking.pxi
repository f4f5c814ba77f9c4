# Sorting a column once, and deriving from that the order of any choice of its rows.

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
    double* raw  # unscaled values by place; NULL where only the order matters
    bint is_label, has_infinity
    const Marginal* marginal  # NULL until scaled
    double log_unit  # of what scaling divided the values by
    const Grid* grid  # for normal scores without ties
    Py_ssize_t variable  # within one estimate


cdef inline Py_ssize_t level_at(const Column* column, Py_ssize_t place) noexcept nogil:
    return column.level[place] if column.level else min(place, column.n)


cdef inline Py_ssize_t level_size(const Column* column, Py_ssize_t level) noexcept nogil:
    if column.level:
        return column.level_start[level + 1] - column.level_start[level]
    return 1 if level < column.n else column.n_rows - column.n


cdef inline uint64_t sort_key(double value) noexcept nogil:
    """An integer that sorts like the value, with both zeros equal and NaN last."""
    cdef uint64_t bits = bits_of(value + 0.0)
    bits ^= <uint64_t>(<int64_t>bits >> 63) | SIGN_BIT
    return bits if value == value else ~<uint64_t>0


cdef void rank_column(
    Column* column, const double* values, bint keep_raw, Worker* worker
) noexcept nogil:
    """Sort a column whose `n_rows` is set. Tied rows keep their order."""
    cdef Py_ssize_t n_rows = column.n_rows, n = 0, n_collisions = 0, place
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
        keys[place] = sort_key(values[place]) & ~row_mask | place
        n += values[place] == values[place]
    if stopped(worker, n_rows):
        return
    sort_keys(keys, n_rows, NULL)
    if stopped(worker, 5.0 * n_rows):
        return
    for place in range(n_rows):
        order[place] = keys[place] & row_mask
    for place in range(1, n):
        n_collisions += keys[place] ^ keys[place - 1] <= row_mask
    column.order, column.rank, column.n = order, rank, n
    forget_ties(column)

    cdef double* raw
    if keep_raw or n_collisions:
        raw = new_reals(&worker.store if keep_raw else &worker.scratch, n)
        if not raw:
            return
        for place in range(n):
            if stopped_at(worker, place):
                return
            raw[place] = values[order[place]]
        if n_collisions:
            untangle(keys, row_mask, values, raw, order, n)
        if n_collisions and not stopped(worker, 2.0 * n):
            find_ties(column, raw, &worker.store)
        column.raw = raw if keep_raw else NULL
    invert(order, rank, n_rows, worker)
    if n and not column.is_label:
        column.has_infinity = isinf(values[order[0]]) or isinf(values[order[n - 1]])


cdef void invert(
    const int32_t* order, int32_t* inverse, Py_ssize_t n, Worker* worker
) noexcept nogil:
    cdef Py_ssize_t segment, place
    for segment in range(count_segments(n)):
        if stopped(worker, 5.0 * SEGMENT):
            return
        for place in range(segment * SEGMENT, min((segment + 1) * SEGMENT, n)):
            inverse[order[place]] = place


cdef void untangle(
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


cdef inline void forget_ties(Column* column) noexcept nogil:
    column.level = column.level_start = NULL
    column.n_levels = column.n
    column.smallest_level = column.largest_level = 1


cdef void find_ties(Column* column, const Coordinate* ascending, Arena* arena) noexcept nogil:
    """Number the levels of a column, given its values, or stand-ins for them, by place."""
    cdef Py_ssize_t n = column.n, n_levels = 1, place
    forget_ties(column)
    for place in range(1, n):
        n_levels += ascending[place] != ascending[place - 1]
    if n_levels >= n:
        return
    cdef int32_t* level = new_ints(arena, column.n_rows)
    cdef int32_t* start = new_ints(arena, n_levels + 2)
    cdef int32_t current = 0, smallest = n, largest = 0
    if failed(arena):
        return
    level[0], start[0], start[1] = 0, 0, 1
    for place in range(1, n):
        current += ascending[place] != ascending[place - 1]
        level[place] = current
        start[min(current + 1, n_levels)] = place + 1
    for place in range(n, column.n_rows):
        level[place] = n_levels
    start[n_levels + 1] = column.n_rows
    for place in range(n_levels):
        smallest = min(smallest, start[place + 1] - start[place])
        largest = max(largest, start[place + 1] - start[place])
    column.level, column.level_start, column.n_levels = level, start, n_levels
    column.smallest_level, column.largest_level = smallest, largest


cdef uint64_t fingerprint(const Column* column) noexcept nogil:
    """A hash of the rows' levels. A column ranked in reverse has its negative."""
    cdef Py_ssize_t place
    cdef uint64_t total = 0
    for place in range(column.n):
        total += random_bits(0, column.order[place]) * <uint64_t>(
            2 * level_at(column, place) + 1 - column.n_levels
        )
    return total


cdef void take_rows(
    Column* column, const int32_t* rows, Py_ssize_t n_rows, Worker* worker
) noexcept nogil:
    """Replace a column by the listed rows, ranked as if they had been passed alone."""
    cdef Arena* arena = &worker.scratch
    cdef Column old = column[0]
    cdef Py_ssize_t row, level, place
    cdef int32_t* next_place = new_ints(arena, old.n_levels + 2)
    cdef int32_t* level_by_place = new_ints(arena, n_rows)
    if not renew(column, n_rows, arena):
        return
    memset(next_place, 0, (old.n_levels + 2) * sizeof(int32_t))
    for row in range(n_rows):
        if stopped_at(worker, row):
            return
        column.rank[row] = level_at(&old, old.rank[rows[row]])
        next_place[column.rank[row] + 1] += 1
    for level in range(old.n_levels):
        next_place[level + 1] += next_place[level]
    column.n = next_place[old.n_levels]
    for row in range(n_rows):
        if stopped_at(worker, row):
            return
        level = column.rank[row]
        place = next_place[level]
        next_place[level] += 1
        column.order[place], column.rank[row], level_by_place[place] = row, place, level
    for place in range(column.n if old.raw else 0):
        if stopped_at(worker, place):
            return
        column.raw[place] = old.raw[old.rank[rows[column.order[place]]]]
    find_ties(column, <const int32_t*>level_by_place, arena)


cdef void filter_rows(
    Column* column, const int32_t* new_number, Py_ssize_t n_rows, Worker* worker
) noexcept nogil:
    """A faster `take_rows` without ties. Rows to leave out are numbered -1."""
    cdef Arena* arena = &worker.scratch
    cdef Column old = column[0]
    cdef Py_ssize_t place, kept = 0
    cdef int32_t row
    if not renew(column, n_rows, arena):
        return
    cdef int32_t* order = column.order
    cdef double* raw = column.raw
    for place in range(old.n):
        if stopped_at(worker, place):
            return
        row = new_number[old.order[place]]
        order[kept] = row
        if raw:
            raw[kept] = old.raw[place]
        kept += row >= 0
    invert(order, column.rank, n_rows, worker)
    forget_ties(column)


cdef bint renew(Column* column, Py_ssize_t n_rows, Arena* arena) noexcept nogil:
    # The spare item takes the writes of `filter_rows` for rows that it leaves out.
    column.n_rows = column.n = n_rows
    column.order = new_ints(arena, n_rows + 1)
    column.rank = new_ints(arena, n_rows)
    column.raw = new_reals(arena, n_rows + 1) if column.raw else NULL
    column.marginal, column.grid = NULL, NULL
    return not failed(arena)


cdef void shuffle_rows(Column* column, uint64_t seed, Worker* worker) noexcept nogil:
    """Permute the rows of a complete column, alike for all columns given the same seed."""
    cdef Py_ssize_t n = column.n, row, other
    cdef int32_t* order = new_ints(&worker.scratch, n)
    cdef int32_t* rank = new_ints(&worker.scratch, n)
    cdef const int32_t* old_rank = column.rank
    if failed(&worker.scratch):
        return
    seed = scramble(seed)
    for row in range(n):
        order[row] = random_below(random_bits(seed, row) >> 32, row + 1)
    for row in range(n):
        other = order[row]
        rank[row] = rank[other]
        rank[other] = old_rank[row]
    invert(rank, order, n, worker)
    column.order, column.rank = order, rank
