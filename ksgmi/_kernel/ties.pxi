# Counts of equal values, from which `_data/copies` tells which rows belong together.
# The functions are described in `_core.pyi`.

cdef enum:
    TIED_PERCENT = 1
    CHECKED_ROWS = 32
    MOST_STARTS = 24
    FEWEST_PAIRS = 64
    MOST_PAIRS = 2048


cdef inline Py_ssize_t level_of(const Column* column, Py_ssize_t row) noexcept nogil:
    return level_at(column, column.rank[row])


cdef Py_ssize_t tied_values(const Column* column) noexcept nogil:
    """The number of a column's values, or 0 if it is constant or has hardly any ties."""
    cdef Py_ssize_t n_values = column.n_levels - column.has_gap_level, n = count_values(column)
    cdef bint varies = n_values > 1 or n < column.n_rows
    return n_values if varies and 100 * (n - n_values) > TIED_PERCENT * n else 0


def tied_columns(Table table, columns):
    cdef const Column* column
    cdef Py_ssize_t row, place
    cdef uint64_t checksum
    tied = []
    for place, index in enumerate(columns):
        column, checksum = table.column(index), 0
        if tied_values(column):
            for row in range(0, column.n_rows, column.n_rows // CHECKED_ROWS + 1):
                checksum = scramble(checksum + level_of(column, row))
            tied.append((tied_values(column), checksum, place))
    tied.sort(reverse=True)
    return {place: n_values for n_values, _, place in tied}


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


cdef Py_ssize_t draw_triples(
    const int32_t* order, const int32_t* start, Py_ssize_t n_values, Py_ssize_t most,
    Triple* triples,
) noexcept nogil:
    """Rows, each with one of the same level and one of a level next to it. Returns how many.

    `order` lists the rows by level, and `start` where each level starts in it. All repeated levels
    get a like share, so that one common value, such as zero, has little say.
    """
    cdef Py_ssize_t n_repeated = 0, largest = 0, count = 0, seen = 0, level, size, place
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
                order[place],
                order[place + 1 + random_below(bits, end - place - 1)],
                order[start[other] + random_below(bits >> 32, start[other + 1] - start[other])],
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


def compare_ties(const int32_t[::1] groups, Table table, columns):
    cdef Py_ssize_t n = table.n_rows, row, count, place
    cdef int32_t[::1] ends = np.bincount(groups).cumsum(dtype=np.int32)
    if len(groups) != n:
        raise ValueError("there must be one group for each row")
    cdef Call call = Call(1)
    cdef int32_t* order = new_ints(&call.lead.store, n)
    cdef int32_t* start = new_ints(&call.lead.store, len(ends) + 1)
    cdef Triple* triples = <Triple*>allocate(&call.lead.store, 2 * MOST_PAIRS, sizeof(Triple))
    cdef double[:, ::1] results = np.zeros((len(columns), 3))
    call.check()
    memcpy(start, &ends[0], len(ends) * sizeof(int32_t))
    start[len(ends)] = n
    for row in range(n - 1, -1, -1):
        start[groups[row]] -= 1
        order[start[groups[row]]] = row
    count = draw_triples(order, start, len(ends), MOST_PAIRS, triples)
    for place, index in enumerate(columns if count else ()):
        compare_column(table.column(index), triples, count, &results[place, 0])
    return np.asarray(results)


def telling_columns(Table table, list keys, columns, double significant):
    keys = keys[::len(keys) // MOST_STARTS + 1]
    cdef Call call = Call(1)
    cdef Py_ssize_t most = table.n_rows // (2 * len(keys) + 1), n_columns = len(columns), count
    cdef Triple* triples = <Triple*>allocate(&call.lead.store, 2 * MOST_PAIRS, sizeof(Triple))
    cdef const Column* key
    cdef const Column* column
    cdef double[3] result
    cdef bint determines_all, is_telling
    call.check()
    most, telling = min(max(most, FEWEST_PAIRS), MOST_PAIRS), []
    for place in keys:
        key = table.column(columns[place])
        if not key.level:
            continue
        count = draw_triples(
            key.order, key.level_start, key.n_levels - key.has_gap_level, most, triples
        )
        determines_all, is_telling = count > 0, False
        for index in columns if count else ():
            column = table.column(index)
            if column != key and not is_telling:
                compare_column(column, triples, count, result)
                determines_all &= result[0] == 1
                is_telling = max(result[1], result[2]) > significant
        with nogil:
            stopped(&call.lead, 10.0 * count * n_columns)
        call.check()
        if is_telling or determines_all:
            telling.append(place)
    return telling
