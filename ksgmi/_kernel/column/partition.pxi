# Rows grouped by equal values in some columns: classes of labels, runs of ties, repeated records.
#
# Uses: arena, workers, ranking.

cdef struct Partition:
    Py_ssize_t n_rows, n_groups
    int32_t* group  # by row; NULL while all rows are in one group
    int32_t* size


cdef inline Partition undivided(Py_ssize_t n_rows) noexcept nogil:
    """The partition with all rows in one group."""
    return Partition(n_rows, 1, NULL, NULL)


cdef Partition copy_of(const Partition* partition, Arena* arena) noexcept nogil:
    """A copy that can be refined without changing the original. O(n)."""
    cdef Partition copy = partition[0]
    if copy.group:
        copy.group, copy.size = new_ints(arena, copy.n_rows), new_ints(arena, copy.n_rows)
        if not failed(arena):
            memcpy(copy.group, partition.group, copy.n_rows * sizeof(int32_t))
            memcpy(copy.size, partition.size, copy.n_groups * sizeof(int32_t))
    return copy


cdef void refine(
    Partition* partition, const Column* shared, Arena* arena, Worker* worker
) noexcept nogil:
    """Split every group by the levels of a column. O(n).

    The first call allocates the partition's arrays from `arena`.
    """
    cdef Column column = shared[0]
    cdef Py_ssize_t n_rows = partition.n_rows, place, row
    cdef int32_t level, old, n_groups = 0
    if stopped(worker, n_rows):
        return
    if not partition.group:
        partition.group, partition.size = new_ints(arena, n_rows), new_ints(arena, n_rows)
        if failed(arena):
            return
        for place in range(n_rows):
            if stopped_at(worker, place):
                return
            partition.group[column.order[place]] = level_at(&column, place)
        partition.n_groups = column.n_levels + (column.n < n_rows)
        for level in range(partition.n_groups):
            partition.size[level] = level_size(&column, level)
        return

    cdef Mark mark = worker.scratch.top
    cdef int32_t* last_level = new_ints(&worker.scratch, partition.n_groups)
    cdef int32_t* successor = new_ints(&worker.scratch, partition.n_groups)
    cdef int32_t* group = partition.group
    cdef int32_t* size = partition.size
    cdef bint is_new
    if failed(arena):
        return
    memset(last_level, -1, partition.n_groups * sizeof(int32_t))
    memset(successor, 0, partition.n_groups * sizeof(int32_t))
    for place in range(n_rows):
        if stopped_at(worker, place):
            return
        row, level = column.order[place], level_at(&column, place)
        old = group[row]
        is_new = last_level[old] != level
        last_level[old] = level
        successor[old] += (n_groups - successor[old]) * is_new
        group[row] = successor[old]
        n_groups += is_new
    memset(size, 0, n_groups * sizeof(int32_t))
    for row in range(n_rows):
        if stopped_at(worker, row):
            return
        size[group[row]] += 1
    partition.n_groups = n_groups
    worker.scratch.top = mark


cdef int32_t* group_starts(const Partition* partition, Arena* arena) noexcept nogil:
    """Where each group starts, and the last one ends, once rows are sorted by group. O(groups)."""
    cdef int32_t* start = new_ints(arena, partition.n_groups + 1)
    cdef Py_ssize_t group
    if start:
        start[0] = 0
        for group in range(partition.n_groups):
            start[group + 1] = start[group] + (
                partition.size[group] if partition.group else partition.n_rows
            )
    return start


cdef int32_t* one_row_per_group(const Partition* partition, Arena* arena) noexcept nogil:
    """The first row of each group of a partition that has been refined. O(n)."""
    cdef int32_t* first = new_ints(arena, partition.n_groups)
    cdef Py_ssize_t row
    if first:
        for row in range(partition.n_rows - 1, -1, -1):
            first[partition.group[row]] = row
    return first


cdef void sort_by_group(
    const Partition* partition, const Column* column, int32_t* order, double* values, Arena* arena
) noexcept nogil:
    """List the rows, and their values if wanted, by group and then in a column's order. O(n)."""
    cdef Py_ssize_t n = partition.n_rows, place, target
    cdef int32_t row
    if not partition.group:
        memcpy(order, column.order, n * sizeof(int32_t))
        if values:
            memcpy(values, column.marginal.values, n * sizeof(double))
        return
    cdef Mark mark = arena.top
    cdef int32_t* next_place = group_starts(partition, arena)
    cdef const int32_t* group = partition.group
    cdef const int32_t* ascending_rows = column.order
    cdef const double* ascending = column.marginal.values
    if not next_place:
        return
    for place in range(n):
        row = ascending_rows[place]
        target = next_place[group[row]]
        next_place[group[row]] = target + 1
        order[target] = row
        if values:
            values[target] = ascending[place]
    arena.top = mark


cdef void count_in_groups(
    const Partition* partition, const int32_t* times, Py_ssize_t window, int32_t* counts,
    Arena* arena,
) noexcept nogil:
    """For each row, count itself and the rows of its group outside its time window. O(n)."""
    cdef Py_ssize_t n = partition.n_rows, row, first = 0, end = 0
    cdef const int32_t* group = partition.group
    for row in range(n):
        counts[row] = partition.size[group[row]] if group else n
    if not window:
        return
    cdef int32_t* in_window = new_ints(arena, partition.n_groups)
    if not in_window:
        return
    memset(in_window, 0, partition.n_groups * sizeof(int32_t))
    for row in range(n):
        while end < n and times[end] - times[row] <= window:
            in_window[group[end] if group else 0] += 1
            end += 1
        while times[row] - times[first] > window:
            in_window[group[first] if group else 0] -= 1
            first += 1
        counts[row] -= in_window[group[row] if group else 0] - 1
