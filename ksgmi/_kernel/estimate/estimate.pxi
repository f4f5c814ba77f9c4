# From a list of prepared columns to a number.
#
# Uses: numbers, arena, workers, ranking, subsets, scaling, bins, sample, terms, routes, evidence,
# views.

cdef struct Task:
    # The columns are those of each variable in turn, and then those of the condition.
    const Column* table
    const int32_t* columns
    const int32_t* widths  # of the variables and the condition
    Py_ssize_t n_variables
    const int32_t* source_rows  # NULL, or the row from which each row takes its first variable
    const uint64_t* seed  # NULL, or how to shuffle the first variable among the rows used


cdef struct Estimate:
    double value  # NaN if too few rows are left
    Py_ssize_t n_rows


cdef bint load_sample(
    Sample* sample, const Task* task, const Parameters* parameters, bint pools_labels,
    Worker* worker,
) noexcept nogil:
    cdef Py_ssize_t n_rows = task.table[task.columns[0]].n_rows, n_columns = 0, variable, index
    for variable in range(task.n_variables + 1):
        n_columns += task.widths[variable]
    cdef Column* columns = <Column*>allocate(&worker.scratch, n_columns, sizeof(Column))
    sample[0] = Sample(parameters, columns, n_rows, n_columns, task.n_variables, NULL, NULL)
    if not columns:
        return False
    index = 0
    for variable in range(task.n_variables + 1):
        for _ in range(task.widths[variable]):
            columns[index] = task.table[task.columns[index]]
            columns[index].variable = variable
            if task.source_rows and variable == 0:
                take_rows(&columns[index], task.source_rows, n_rows, &worker.scratch, worker)
            index += 1
    if failed(&worker.scratch) or not reduce_sample(sample, pools_labels, worker):
        return False
    if task.seed:
        for index in range(sample.n_columns):
            if columns[index].variable == 0:
                shuffle_rows(&columns[index], task.seed[0], worker)
    return not failed(&worker.scratch)


cdef Estimate estimate_task(
    const Task* task, const Parameters* parameters, double* local, Worker* worker
) noexcept nogil:
    """Estimate the variables' total correlation, which for two is their mutual information.

    If `local` is not NULL, the terms of the rows used are written there, by table row.
    O(tally_two_columns) for a pair and O(compute_terms) otherwise.
    """
    cdef Sample sample
    # Standard scores are for scikit-learn's numbers, and it leaves out the labels seen once.
    if not load_sample(&sample, task, parameters, parameters.scale != STANDARD, worker):
        return Estimate(NAN, sample.n)
    return estimate_sample(sample, local, worker)


cdef Estimate estimate_by_views(
    const Task* task, const Parameters* parameters, const Bins** bins, const double* steps,
    double* evidence, Worker* worker,
) noexcept nogil:
    """Estimate a pair of columns under k="auto", and write its evidence. O(estimate_task).

    `bins` holds those of each column of the table, or NULL. With `steps`, the rows that are worth
    one in a time series, the fine view is left to the caller.
    """
    cdef Sample sample
    evidence[0] = 0
    if not load_sample(&sample, task, parameters, True, worker):
        return Estimate(NAN, sample.n)
    cdef Estimate fine = Estimate(0, sample.n) if steps else estimate_sample(sample, NULL, worker)
    if sample.n_variables < 2 or fine.value != fine.value:
        return fine
    cdef const Bins** known = [bins[task.columns[0]], bins[task.columns[1]]]
    cdef Combined combined = combine_views(&sample, known, steps[0] if steps else 1, worker)
    add_fine_view(&combined, fine.value, fine_noise(&sample))
    evidence[0] = combined.evidence
    return Estimate(combined.nats, fine.n_rows)


cdef Estimate estimate_sample(Sample sample, double* local, Worker* worker) noexcept nogil:
    cdef const Parameters* parameters = sample.parameters
    cdef Tally tally = Tally(0, 0, 0)
    cdef Terms terms
    cdef Py_ssize_t row
    if sample.n_variables < 2:
        if local:
            for row in range(sample.n):
                local[table_row(&sample, row)] = 0
        return Estimate(0, sample.n)

    cdef Column[2] pair
    if is_pair(&sample):
        pair[0], pair[1] = sample.columns[0], sample.columns[sample.n_columns - 1]
        sample.columns, sample.n_columns = pair, 2  # the caller's columns keep their levels
        break_fine_ties(&sample)
        if not local and tally_two_columns(&sample, &tally, worker):
            return Estimate(mean_term(&tally) if tally.n_rows else NAN, tally.n_rows)
    if window_leaves_neighbours(&sample) and scale_columns(&sample, worker):
        jitter_if_wide(&sample, &worker.scratch)
        compute_terms(&terms, &sample, worker)
        if not failed(&worker.scratch):
            tally_terms(&terms, &tally, local)
    return Estimate(mean_term(&tally) if tally.n_rows else NAN, tally.n_rows)


cdef bint window_leaves_neighbours(const Sample* sample) noexcept nogil:
    """Whether every row has k others outside its Theiler window."""
    cdef Py_ssize_t n = sample.n, window = sample.parameters.theiler, first = 0, end = 0, row
    if sample.times:
        for row in range(n):
            while end < n and sample.times[end] - sample.times[row] <= window:
                end += 1
            while sample.times[row] - sample.times[first] > window:
                first += 1
            if n - (end - first) < sample.parameters.k:
                return False
    return True


cdef void tally_terms(const Terms* terms, Tally* tally, double* local) noexcept nogil:
    cdef Tally total = tally[0]
    cdef const uint8_t* roles = terms.roles
    cdef const int64_t* values = terms.values
    cdef Py_ssize_t n = terms.sample.n, row
    for row in range(n):
        add_terms(&total, values[row] * (roles[row] != LEFT_OUT), roles[row] != LEFT_OUT)
    if local:
        for row in range(n):
            if roles[row] != LEFT_OUT:
                local[table_row(terms.sample, row)] = <double>values[row] / ONE
    tally[0] = total


cdef Estimate measure_radii(
    const Task* task, const Parameters* parameters, double* radii, Worker* worker
) noexcept nogil:
    """Write the radii of the rows used, and return the mean of psi(class size) - psi(k).

    O(search_space).
    """
    cdef Sample sample
    cdef Terms terms
    cdef Tally tally = Tally(0, 0, 0)
    cdef Py_ssize_t row
    if not load_sample(&sample, task, parameters, False, worker):
        return Estimate(NAN, 0)
    if not window_leaves_neighbours(&sample) or not scale_columns(&sample, worker):
        return Estimate(NAN, 0)
    start_terms(&terms, &sample, worker)
    if failed(&worker.scratch) or not terms.joint.n_numbers:
        return Estimate(NAN, 0)
    search_terms(&terms, worker)
    if failed(&worker.scratch):
        return Estimate(NAN, 0)
    for row in range(sample.n):
        if terms.roles[row] == SEARCHED:
            radii[tally.n_rows] = terms.radii[row]
            add_terms(
                &tally,
                psi(terms.counts[row] if terms.joint.n_labels else sample.n)
                - psi(terms.n_neighbours[row]),
                1,
            )
    return Estimate(mean_term(&tally) if tally.n_rows else NAN, tally.n_rows)
