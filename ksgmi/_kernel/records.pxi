# Telling copied records from rows that are equal by chance.

cdef enum:
    MANY_VALUES = 50  # columns with fewer are no evidence of copying
    RARE_PERCENT = 1

cdef double UNLIKELY = 0.01


cdef class Records:
    """The distinct rows of some tables that are seen one after another, first by `split`."""

    cdef Call call
    cdef Partition records
    cdef Py_ssize_t most_values

    def __cinit__(self, Py_ssize_t n_rows):
        self.call = Call(n_rows, 1)
        self.records = undivided(n_rows)

    def split(self, Table table, bint suspects_only):
        """Take in more columns. Return False once it is clear that no rows need to go."""
        cdef Worker* worker = &self.call.lead
        cdef Py_ssize_t n = self.records.n_rows, index
        cdef Py_ssize_t fewest = (RARE_PERCENT * n + 99) // 100 if suspects_only else 1
        for index in range(table.n_columns):
            self.most_values = max(self.most_values, table.columns[index].n_levels)
        with nogil:
            for index in range(table.n_columns):
                if n - max(self.records.n_groups, self.most_values) >= fewest:
                    refine(&self.records, &table.columns[index], &worker.store, worker)
        self.call.check()
        return n - max(self.records.n_groups, self.most_values) >= fewest

    def first_rows(self):
        """A mask of the first row of each record."""
        return self.surviving_rows(np.ones(self.records.n_groups, dtype=np.uint8))

    def uncopied_rows(self, tables, Py_ssize_t k):
        """A mask of the rows left once copied records count once, or None if none are copied."""
        cdef Py_ssize_t n = self.records.n_rows, n_records = self.records.n_groups
        cdef const int32_t* size = self.records.size
        if self.most_values < MANY_VALUES or 10 * n_records < n:
            return None
        cdef Evidence evidence = Evidence(self)
        for table in tables:
            evidence.weigh(table)

        cdef Py_ssize_t record, n_unlikely = 0, n_copied = 0, n_extra = 0
        cdef uint8_t[::1] copied = np.empty(n_records, dtype=np.uint8)
        for record in range(n_records):
            copied[record] = size[record] > 1 and n * evidence.chance[record] < UNLIKELY
            n_unlikely += copied[record]
        for record in range(n_records):
            # A record far more common than the rest is a shared zero or fill value.
            copied[record] &= size[record] <= max(k, n_unlikely)
            n_copied += copied[record]
            n_extra += copied[record] * (size[record] - 1)
        if 100 * n_extra < RARE_PERCENT * n or evidence.count_near_twins() >= n_copied:
            return None
        return self.surviving_rows(copied)

    cdef surviving_rows(self, const uint8_t[::1] copied):
        cdef const int32_t* first = one_row_per_group(&self.records, &self.call.lead.store)
        self.call.check()
        cdef uint8_t[::1] keep = np.empty(self.records.n_rows, dtype=np.uint8)
        cdef Py_ssize_t row, record
        for row in range(self.records.n_rows):
            record = self.records.group[row]
            keep[row] = first[record] == row or not copied[record]
        return np.asarray(keep).view(np.bool_)


cdef class Evidence:
    """For each record, the chance that its rows are equal by coincidence."""

    cdef Records owner
    cdef const int32_t* first
    cdef double* chance
    cdef uint64_t* signature  # a hash that is linear in each column's level
    cdef uint64_t finest_step
    cdef set fingerprints

    def __cinit__(self, Records owner):
        cdef Arena* arena = &owner.call.lead.store
        cdef Py_ssize_t n_records = owner.records.n_groups, record
        self.owner, self.fingerprints = owner, set()
        self.first = one_row_per_group(&owner.records, arena)
        self.chance = new_reals(arena, n_records)
        self.signature = <uint64_t*>allocate(arena, n_records, sizeof(uint64_t))
        owner.call.check()
        for record in range(n_records):
            self.chance[record], self.signature[record] = 1, 0

    cdef int weigh(self, Table table) except -1:
        cdef const Partition* records = &self.owner.records
        cdef const Column* column
        cdef Py_ssize_t index, record, level
        cdef uint64_t step, identity
        cdef double per_row = 1.0 / records.n_rows
        for index in range(table.n_columns):
            PyErr_CheckSignals()
            column = &table.columns[index]
            # A column that repeats another, in either direction, is no second coincidence.
            identity = fingerprint(column)
            identity = min(identity, -identity)
            if identity in self.fingerprints:
                continue
            self.fingerprints.add(identity)
            step = scramble(identity)
            if column.n_levels == self.owner.most_values:
                self.finest_step = step
            for record in range(records.n_groups):
                level = level_at(column, column.rank[self.first[record]])
                self.signature[record] += step * <uint64_t>level
                if column.n_levels >= MANY_VALUES and level < column.n_levels:
                    self.chance[record] *= (
                        level_size(column, level) - records.size[record] + 1
                    ) * per_row
        return 0

    cdef Py_ssize_t count_near_twins(self) except -1:
        """Count the records that have another just one value away in the finest column.

        Rounding closely related columns makes equal rows that look unlikely, but it makes as many
        near twins. Copying makes none.
        """
        signatures = np.asarray(<uint64_t[:self.owner.records.n_groups]>self.signature)
        both = np.concatenate((signatures, signatures + np.uint64(self.finest_step)))
        both.sort()
        return np.count_nonzero(np.diff(both) == 0)
