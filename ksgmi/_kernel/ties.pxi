# Counts of equal values, from which `_data/finding.py` tells which rows belong together.
# The functions are described in `_core.pyi`.

cdef enum:
    TIED_PERCENT = 1
    CHECKED_ROWS = 32


cdef inline Py_ssize_t level_of(const Column* column, Py_ssize_t row) noexcept nogil:
    return level_at(column, column.rank[row])


def tied_levels(Table table):
    cdef Py_ssize_t index, n_values, n_present, row
    cdef uint64_t checksum
    cdef Column* column
    counts = {}
    for index in range(table.n_columns):
        column = &table.columns[index]
        n_values, n_present = column.n_levels - column.has_gap_level, count_values(column)
        varies = n_values > 1 or n_present < column.n_rows
        if varies and 100 * (n_present - n_values) > TIED_PERCENT * n_present:
            checksum = 0
            for row in range(0, column.n_rows, column.n_rows // CHECKED_ROWS + 1):
                checksum = scramble(checksum + level_of(column, row))
            counts[index] = n_values, checksum
    return counts


cdef Partition equal_rows(Table table, columns, Py_ssize_t most, Call call) except *:
    """Group the rows by some columns, but stop once there are more than `most` groups."""
    cdef Partition records = undivided(table.n_rows)
    cdef const Column* column
    for index in columns:
        column = table.column(index)
        with nogil:
            refine(&records, column, &call.lead.store, &call.lead)
        call.check()
        if records.n_groups > most:
            break
    if not records.group:
        raise ValueError("rows are grouped by at least one column")
    return records


def group_rows(Table table, columns):
    cdef Call call = Call(1)
    cdef Partition records = equal_rows(table, columns, table.n_rows - 1, call)
    return np.array(<int32_t[:table.n_rows]>records.group)


def count_repeats(Table table, columns, int32_t largest):
    cdef Call call = Call(1)
    cdef Py_ssize_t n = table.n_rows, most = n - (TIED_PERCENT * n + 99) // 100, record
    cdef Partition records = equal_rows(table, columns, most, call)
    if records.n_groups > most:
        return 0, 0.0
    cdef const int32_t* first = one_row_per_group(&records, &call.lead.store)
    cdef const int32_t* size = records.size
    cdef double* chance = new_reals(&call.lead.store, records.n_groups)
    cdef const Column* column
    cdef double per_row = 1.0 / n, expected = 0
    cdef Py_ssize_t observed = 0
    call.check()
    for record in range(records.n_groups):
        chance[record] = n
    for index in columns:
        column = table.column(index)
        with nogil:
            stopped(&call.lead, 5.0 * records.n_groups)
            for record in range(records.n_groups):
                chance[record] *= per_row * (
                    level_size(column, level_of(column, first[record])) - size[record]
                )
        call.check()
    for record in range(records.n_groups):
        observed += min(size[record], largest) - 1
        expected += min(size[record], largest) * min(chance[record], 1)
    return observed, expected


cdef struct Triple:
    int32_t row, tied, adjacent


cdef Py_ssize_t draw_triples(const Column* key, Py_ssize_t most, Triple* triples) noexcept nogil:
    """Rows, each with one of the same level and one of a level next to it. Returns how many.

    All repeated levels get a like share, so that one common value, such as zero, has little say.
    """
    cdef Py_ssize_t n_repeated = 0, largest = 0, count = 0, seen = 0, level, size, place
    cdef Py_ssize_t n_values = key.n_levels - key.has_gap_level
    cdef const int32_t* start = key.level_start
    if not key.level or n_values < 2:
        return 0
    for level in range(n_values):
        size = start[level + 1] - start[level]
        n_repeated += size > 1
        largest = max(largest, size)
    if n_repeated < 2:
        return 0
    cdef Py_ssize_t usual = (start[n_values] - n_values - largest + 1) // (n_repeated - 1)
    cdef Py_ssize_t share = max(min(most // n_repeated, 2 * usual), 1), other, end
    cdef uint64_t bits
    for level in range(n_values):
        end = start[level + 1]
        if end - start[level] < 2:
            continue
        seen += most
        if seen < n_repeated:  # more levels than triples, so some are skipped
            continue
        seen = min(seen - n_repeated, n_repeated)
        for place in range(start[level], min(start[level] + share, end - 1)):
            bits = random_bits(0, place)
            other = level + 1 if not level or (bits & 1 and level + 1 < n_values) else level - 1
            triples[count] = Triple(
                key.order[place],
                key.order[place + 1 + random_below(bits, end - place - 1)],
                key.order[start[other] + random_below(bits >> 32, start[other + 1] - start[other])],
            )
            count += 1
    return count


cdef void compare_column(
    const Column* shared, const Triple* triples, Py_ssize_t count, double* results
) noexcept nogil:
    """The three results of `compare_ties` for one column."""
    cdef Column column = shared[0]
    cdef Py_ssize_t tied_differ = 0, adjacent_differ = 0, closer = 0, farther = 0
    cdef Py_ssize_t index, level, to_tied, to_adjacent
    for index in range(count):
        level = level_of(&column, triples[index].row)
        to_tied = level_of(&column, triples[index].tied) - level
        to_adjacent = level_of(&column, triples[index].adjacent) - level
        tied_differ += to_tied != 0
        adjacent_differ += to_adjacent != 0
        closer += to_tied * to_tied < to_adjacent * to_adjacent
        farther += to_tied * to_tied > to_adjacent * to_adjacent
    cdef double excess = adjacent_differ - tied_differ, differ = adjacent_differ + tied_differ
    results[0] = excess / max(adjacent_differ, 1) if tied_differ else 1
    results[1] = excess / sqrt(differ * (1 - differ / (2 * count + 1)) + 1)
    results[2] = results[1] if column.is_label else (closer - farther) / sqrt(closer + farther + 1)


def compare_ties(Table keys, key_columns, Table table, columns, Py_ssize_t most):
    if keys.n_rows != table.n_rows or most < 1:
        raise ValueError("the tables differ in their rows, or no rows are to be compared")
    cdef Call call = Call(1)
    cdef Py_ssize_t n_columns = len(columns), count, index
    cdef cnp.ndarray positions = checked_indices(columns, 1, n_columns, table.n_columns)
    cdef cnp.ndarray results = np.zeros((len(key_columns), n_columns, 3))
    cdef double* result = <double*>results.data
    cdef Triple* triples = <Triple*>allocate(&call.lead.store, 2 * most, sizeof(Triple))
    cdef const Column* key
    cdef const Column* column
    call.check()
    for key_column in key_columns:
        key = keys.column(key_column)
        with nogil:
            count = draw_triples(key, most, triples)
            for index in range(n_columns if count else 0):
                column = &table.columns[(<int32_t*>positions.data)[index]]
                if column != key and not stopped(&call.lead, 10.0 * count):
                    compare_column(column, triples, count, result + 3 * index)
        call.check()
        result += 3 * n_columns
    return results
