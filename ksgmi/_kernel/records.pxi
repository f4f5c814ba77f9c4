# Telling copied records from rows that are equal by chance.

cdef enum:
    MANY_VALUES = 50  # columns with fewer are no evidence of copying
    RARE_PERCENT = 1

cdef double UNLIKELY = 0.01


cdef class Records:
    """The distinct rows of some tables that are seen one after another, first by `split`."""

    cdef Call call
    cdef Partition records
    cdef int32_t* suspects  # the records that may be copies
    cdef Py_ssize_t n_suspects, most_values

    def __cinit__(self, Py_ssize_t n_rows):
        self.call = Call(1)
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

    def __len__(self):
        return self.records.n_groups

    def first_rows(self):
        """A mask of the first row of each record."""
        self.suspect_repeated()
        return self.surviving_rows()

    def uncopied_rows(self, tables, Py_ssize_t k):
        """A mask of the rows left once copied records count once, or None if none are copied."""
        cdef Py_ssize_t n = self.records.n_rows
        if self.most_values < MANY_VALUES:
            return None
        self.suspect_repeated()
        if not self.narrow_suspects(k):
            return None
        cdef Evidence evidence = Evidence(self)
        for table in tables:
            evidence.weigh(table)
        cdef Py_ssize_t index, kept = 0
        for index in range(self.n_suspects):
            self.suspects[kept] = self.suspects[index]
            kept += n * evidence.chance[index] < UNLIKELY
        self.n_suspects = kept
        if not self.narrow_suspects(k) or evidence.count_near_twins() >= self.n_suspects:
            return None
        return self.surviving_rows()

    cdef int suspect_repeated(self) except -1:
        cdef Py_ssize_t record, count = 0
        self.suspects = new_ints(&self.call.lead.store, self.records.n_groups)
        self.call.check()
        for record in range(self.records.n_groups):
            self.suspects[count] = record
            count += self.records.size[record] > 1
        self.n_suspects = count
        return 0

    cdef bint narrow_suspects(self, Py_ssize_t k) noexcept:
        """Clear a shared zero or fill value, and tell whether the rest are enough to matter."""
        cdef Py_ssize_t largest = max(k, self.n_suspects), index, size, kept = 0, n_extra = 0
        for index in range(self.n_suspects):
            size = self.records.size[self.suspects[index]]
            self.suspects[kept] = self.suspects[index]
            kept += size <= largest
            n_extra += size - 1 if size <= largest else 0
        self.n_suspects = kept
        return 100 * n_extra >= RARE_PERCENT * self.records.n_rows

    cdef surviving_rows(self):
        cdef const int32_t* first = one_row_per_group(&self.records, &self.call.lead.store)
        self.call.check()
        cdef uint8_t[::1] copied = np.zeros(self.records.n_groups, dtype=np.uint8)
        cdef uint8_t[::1] keep = np.empty(self.records.n_rows, dtype=np.uint8)
        cdef Py_ssize_t index, row, record
        for index in range(self.n_suspects):
            copied[self.suspects[index]] = True
        for row in range(self.records.n_rows):
            record = self.records.group[row]
            keep[row] = first[record] == row or not copied[record]
        return np.asarray(keep).view(np.bool_)


cdef class Evidence:
    """For each suspect, the chance that its rows are equal by coincidence."""

    cdef Records owner
    cdef const int32_t* first
    cdef double* chance
    cdef uint64_t* signature  # a hash that is linear in each column's level
    cdef uint64_t finest_step
    cdef set fingerprints

    def __cinit__(self, Records owner):
        cdef Arena* arena = &owner.call.lead.store
        cdef Py_ssize_t n_records = owner.records.n_groups, suspect
        self.owner, self.fingerprints = owner, set()
        self.first = one_row_per_group(&owner.records, arena)
        self.chance = new_reals(arena, owner.n_suspects)
        self.signature = <uint64_t*>allocate(arena, n_records, sizeof(uint64_t))
        owner.call.check()
        memset(self.signature, 0, n_records * sizeof(uint64_t))
        for suspect in range(owner.n_suspects):
            self.chance[suspect] = 1

    cdef int weigh(self, Table table) except -1:
        cdef Py_ssize_t index
        cdef uint64_t identity
        for index in range(table.n_columns):
            stopped(&self.owner.call.lead, 2.0 * table.n_rows)
            self.owner.call.check()
            # A column that repeats another, in either direction, is no second coincidence.
            identity = fingerprint(&table.columns[index])
            identity = min(identity, -identity)
            if identity not in self.fingerprints:
                self.fingerprints.add(identity)
                self.weigh_column(table.columns[index], scramble(identity))
        return self.owner.call.check()

    cdef void weigh_column(self, Column column, uint64_t step) noexcept:
        cdef const int32_t* first = self.first
        cdef const int32_t* size = self.owner.records.size
        cdef uint64_t* signature = self.signature
        cdef Py_ssize_t suspect, record, level
        cdef double per_row = 1.0 / column.n_rows
        if column.n_levels == self.owner.most_values:
            self.finest_step = step
        for record in range(self.owner.records.n_groups):
            if stopped_at(&self.owner.call.lead, record):
                return
            signature[record] += step * <uint64_t>level_at(&column, column.rank[first[record]])
        for suspect in range(self.owner.n_suspects if column.n_levels >= MANY_VALUES else 0):
            record = self.owner.suspects[suspect]
            level = level_at(&column, column.rank[first[record]])
            if level < column.n_levels:
                self.chance[suspect] *= (level_size(&column, level) - size[record] + 1) * per_row

    cdef Py_ssize_t count_near_twins(self) except -1:
        """Count the records that have another just one value away in the finest column.

        Rounding closely related columns makes equal rows that look unlikely, but it makes as many
        near twins. Copying makes none.
        """
        signatures = np.asarray(<uint64_t[:self.owner.records.n_groups]>self.signature)
        both = np.concatenate((signatures, signatures + np.uint64(self.finest_step)))
        both.sort()
        return np.count_nonzero(np.diff(both) == 0)
