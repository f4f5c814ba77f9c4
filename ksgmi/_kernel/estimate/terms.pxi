# The general estimator, one term per row, for m variables and a condition z:
#
#     psi(k) + (m - 1) psi(n_z) - sum of psi(n_v) over the variables v
#
# where n_v counts the rows, the row itself included, within its radius in the space of v and z.
# Without a condition n_z is the number of rows. This is Kraskov, Stögbauer and Grassberger (2004),
# Frenzel and Pompe (2007) and, when one variable is a label, Ross (2014).
#
# Algorithm 2 shrinks a row's ball to the smallest rectangle that holds its neighbours, with a side
# for each variable that has numbers, z too. It counts the boundary and not the row itself, and in a
# space of s sides each psi(n) becomes psi(n) - (s - 1) / n.
#
# Uses: numbers, arena, workers, scaling, partition, space, sample, radii, counts, rectangles.

cdef enum Role:
    SEARCHED
    COPIED  # has k or more exact copies: equal rows take the place of neighbours
    ALONE  # shares its labels with no other row
    LEFT_OUT


cdef struct Terms:
    # All arrays are by row.
    const Sample* sample
    Space joint
    int64_t* values
    uint8_t* roles
    int32_t* n_neighbours
    int32_t* counts
    double* radii
    double* extents
    Py_ssize_t n_searched, n_copied, n_alone


cdef void start_terms(Terms* terms, const Sample* sample, Worker* worker) noexcept nogil:
    """Allocate a sample's terms, and find how many neighbours each row's class has. O(n)."""
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t n = sample.n, row, n_alone = 0
    cdef int32_t k = sample.parameters.k
    cdef int32_t* counts = new_ints(arena, n)
    cdef int32_t* n_neighbours = new_ints(arena, n)
    cdef double* radii = new_reals(arena, n)
    cdef uint8_t* roles = <uint8_t*>allocate(arena, n, 1)
    cdef int64_t* values = <int64_t*>allocate(arena, n, sizeof(int64_t))
    cdef Space joint = space_of(sample, JOINT, NULL, worker)
    terms[0] = Terms(sample, joint, values, roles, n_neighbours, counts, radii, NULL, 0, 0, 0)
    if failed(arena):
        return
    count_in_groups(&terms.joint.classes, sample.times, sample.parameters.theiler, counts, arena)
    for row in range(n):
        n_neighbours[row] = min(k, counts[row] - 1)
        roles[row] = SEARCHED if counts[row] > 1 else ALONE
        radii[row] = FAR if counts[row] > 1 else -FAR
        n_alone += counts[row] <= 1
    terms.n_searched, terms.n_alone = n - n_alone, n_alone


cdef void search_terms(Terms* terms, Worker* worker) noexcept nogil:
    """Find the radius of each row whose role is SEARCHED. O(search_space)."""
    cdef Search search
    search.sample, search.space = terms.sample, &terms.joint
    search.n_neighbours = terms.n_neighbours
    search.radii, search.extents = terms.radii, terms.extents
    if terms.n_searched and not failed(&worker.scratch):
        search_space(&search, worker)


cdef void compute_terms(Terms* terms, const Sample* sample, Worker* worker) noexcept nogil:
    """Fill in the role and term of each row of a reduced sample of two or more variables.

    O(search_space), plus O(count_within) for each variable and for the condition.
    """
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t n = sample.n, n_measured = 0, row, variable, dim
    start_terms(terms, sample, worker)
    if failed(arena):
        return
    if terms.joint.n_labels and not has_labels_outside_condition(sample):
        # With a whole class as its neighbours, a row would score 0 whatever the data.
        for row in range(n):
            if 1 < terms.n_neighbours[row] == terms.counts[row] - 1:
                terms.n_neighbours[row] //= 2
    for row in range(n):
        terms.values[row] = psi(terms.n_neighbours[row])
    find_copied(terms, worker)

    # With numbers in just one variable, algorithm 2 is algorithm 1.
    for dim in range(terms.joint.n_numbers):
        n_measured += dim == 0 or (
            terms.joint.numbers[dim].variable != terms.joint.numbers[dim - 1].variable
        )
    if sample.parameters.algorithm == 2 and n_measured > 1:
        search_rectangles(terms, n_measured, worker)
    else:
        search_terms(terms, worker)

    for variable in range(sample.n_variables):
        add_counts(terms, variable, -1, worker)
    add_counts(terms, sample.n_variables, sample.n_variables - 1, worker)
    if terms.n_alone and not failed(arena):
        score_lone_rows(terms, worker)


cdef void search_rectangles(Terms* terms, Py_ssize_t n_sides, Worker* worker) noexcept nogil:
    """As `search_terms`, and find each row's extents, widened to take in the boundary."""
    cdef Py_ssize_t n = terms.sample.n, n_variables = count_variables(&terms.joint), row, variable
    cdef double* extent
    terms.extents = new_reals(&worker.scratch, n_variables * n)
    search_terms(terms, worker)
    if failed(&worker.scratch):
        return
    for row in range(n):
        if terms.roles[row] == SEARCHED:
            terms.values[row] -= (n_sides - 1) * ONE // terms.n_neighbours[row]
        for variable in range(n_variables):
            extent = terms.extents + variable * n + row
            extent[0] = step_by(extent[0], 1) if terms.roles[row] == SEARCHED else -FAR


cdef bint has_labels_outside_condition(const Sample* sample) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(sample.n_columns):
        if sample.columns[index].is_label and sample.columns[index].variable < sample.n_variables:
            return True
    return False


cdef void count_equal(
    const Sample* sample, const Space* space, int32_t* counts, Worker* worker
) noexcept nogil:
    cdef Mark mark = worker.scratch.top
    cdef Partition cells = space.classes
    cdef Py_ssize_t dim
    if space.n_numbers:
        cells = copy_of(&space.classes, &worker.scratch)
    for dim in range(space.n_numbers):
        refine(&cells, space.numbers[dim], &worker.scratch, worker)
    if not failed(&worker.scratch):
        count_in_groups(&cells, sample.times, sample.parameters.theiler, counts, &worker.scratch)
    worker.scratch.top = mark


cdef void find_copied(Terms* terms, Worker* worker) noexcept nogil:
    cdef const Space* joint = &terms.joint
    cdef Py_ssize_t fewest = 1 if joint.n_labels or joint.times else terms.sample.parameters.k
    cdef Py_ssize_t dim, row
    for dim in range(joint.n_numbers):
        if joint.numbers[dim].largest_level <= fewest:
            return
    count_equal(terms.sample, joint, terms.counts, worker)
    if failed(&worker.scratch):
        return
    for row in range(terms.sample.n):
        if terms.counts[row] > terms.n_neighbours[row] > 0:
            terms.roles[row], terms.radii[row] = COPIED, -FAR
            terms.values[row] = psi(terms.counts[row])
            terms.n_copied += 1
    terms.n_searched -= terms.n_copied


cdef void add_counts(
    Terms* terms, Py_ssize_t variable, int64_t weight, Worker* worker
) noexcept nogil:
    """Add weight * psi(count in a variable's space) to each row's term."""
    cdef const Sample* sample = terms.sample
    cdef Mark mark = worker.scratch.top
    cdef Space space = space_of(sample, variable, &terms.joint, worker)
    cdef Py_ssize_t n = sample.n, row
    cdef int64_t* values = terms.values
    cdef int32_t* counts = terms.counts
    cdef int64_t constant = weight * psi(n)
    if failed(&worker.scratch):
        return
    if not space.n_numbers and not space.n_labels:
        for row in range(n):
            values[row] += constant
        return

    if terms.n_copied or not space.n_numbers:
        count_equal(sample, &space, counts, worker)
    if terms.n_searched and space.n_numbers and terms.extents:
        count_within_extents(terms, &space, weight, worker)
    elif terms.n_searched and space.n_numbers:
        count_within(&space, terms.radii, counts, worker)
    if not failed(&worker.scratch):
        for row in range(n):
            values[row] += weight * psi(counts[row])
    worker.scratch.top = mark


cdef void count_within_extents(
    Terms* terms, const Space* space, int64_t weight, Worker* worker
) noexcept nogil:
    """Count for algorithm 2, and add weight * -1 / count to each term in a space of two sides."""
    cdef Py_ssize_t n = space.n_rows, row
    cdef const double* first = terms.extents + space.numbers[0].variable * n
    cdef const double* last = terms.extents + space.numbers[space.n_numbers - 1].variable * n
    if first == last:
        count_within(space, first, terms.counts, worker)
        for row in range(n):
            terms.counts[row] -= terms.roles[row] == SEARCHED
        return
    count_in_rectangles(space, first, last, terms.counts, worker)
    if not failed(&worker.scratch):
        for row in range(n):
            if terms.roles[row] == SEARCHED:
                terms.values[row] -= weight * (ONE // terms.counts[row])


cdef void score_lone_rows(Terms* terms, Worker* worker) noexcept nogil:
    """Score the rows that share their labels with no other, or leave them out."""
    cdef const Sample* sample = terms.sample
    cdef Py_ssize_t n = sample.n, n_scored = n - terms.n_alone, variable, row
    cdef int32_t* sizes = new_ints(&worker.scratch, 3 * n)
    cdef Space space
    if sample.n_variables == 2:
        for variable in range(3):
            space = space_of(sample, variable, &terms.joint, worker)
            if failed(&worker.scratch):
                return
            count_in_groups(
                &space.classes, sample.times, sample.parameters.theiler, sizes + variable * n,
                &worker.scratch,
            )
    for row in range(n):
        if terms.roles[row] != ALONE or stopped(worker, 30):
            continue
        if sample.n_variables == 2 and sizes[row] > 1 and sizes[n + row] > 1:
            terms.values[row] = lone_term(sizes[row], sizes[n + row], sizes[2 * n + row])
            n_scored += 1
        else:
            terms.values[row], terms.roles[row] = 0, LEFT_OUT

    # A row that is alone in one variable shows no dependence, but it still counts as a row.
    if n_scored and sample.n_variables == 2 and sample.parameters.scale != STANDARD:
        for row in range(n):
            if terms.roles[row] == LEFT_OUT and sizes[2 * n + row] > 1:
                terms.roles[row] = ALONE


cdef int64_t lone_term(Py_ssize_t mx, Py_ssize_t my, Py_ssize_t mz) noexcept nogil:
    """The term that makes the expected score zero under independence, given the class sizes.

    A cell of m rows scores psi(m) + psi(mz) - psi(mx) - psi(my), and m - 1 is hypergeometric.
    Taking that formula at m = 1 would bias sparse tables upward; this cancels all the other m.
    O(min(mx, my)) at worst, and a few steps where such rows are likely.
    """
    cdef int64_t rest = psi(mz) - psi(mx) - psi(my)
    cdef double odds = 1, total = 0  # of m against 1
    cdef Py_ssize_t m
    for m in range(1, min(mx, my)):
        odds *= <double>(mx - m) * (my - m) / (<double>m * (mz - mx - my + m + 1))
        total -= odds * (psi(m + 1) + rest)
        if odds < 1e-14:
            break
        if odds > 1e6:  # the sum would cancel badly; this is its limit
            return psi(1) + rest - to_fixed(1 / ((mx - 1.0) * (my - 1.0) / (mz - 1) + 1))
    return to_fixed(total / ONE)
