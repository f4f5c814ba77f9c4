# Each row's distance to its k-th neighbour in a space of any dimension.
#
# Uses: lanes, numbers, arena, workers, ranking, partition, nearest, space, points, tree, sample.

cdef enum:
    # While d + k is below this, inserting a batch costs less than asking whether it is worth it.
    INSERT_UNTESTED = 10


cdef struct Search:
    # All arrays are by row. A radius comes in as FAR, or as -FAR for a row not to search.
    const Sample* sample
    const Space* space
    const int32_t* n_neighbours
    double* radii
    double* extents  # for algorithm 2, n for each of `count_variables`; otherwise NULL
    Forest forest


cdef struct Line:
    Search* search
    const int32_t* class_start
    int32_t* rows
    double* values


cdef void search_space(Search* search, Worker* worker) noexcept nogil:
    """Fill in a search's radii, and its extents if it has them.

    O(n k) on a line. In d dimensions, from O(d n log n) when d is small to O(d n²).
    """
    cdef Mark mark = worker.scratch.top
    cdef Py_ssize_t d = search.space.n_numbers, k = search.sample.parameters.k
    if d == 1 and not search.sample.times:
        search_line(search, worker)
    else:
        build_search_forest(&search.forest, search.space, worker)
        parallel_for(
            search_leaf, search, search.forest.n_leaves,
            LEAF_ROWS * work_per_row(search.sample.n, d, k) / 2, worker,
        )
    worker.scratch.top = mark


cdef double work_per_row(Py_ssize_t n, Py_ssize_t d, Py_ssize_t k) noexcept nogil:
    """A rough guess, in nanoseconds, for deciding how to use threads. O(1)."""
    return d * (2.0 * k + min(n / 16.0, ldexp(2, min(d, 30))))


cdef void search_line(Search* search, Worker* worker) noexcept nogil:
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t n = search.sample.n
    cdef const Partition* classes = &search.space.classes
    cdef Line line = Line(
        search, group_starts(classes, arena), new_ints(arena, n), new_reals(arena, n)
    )
    if not failed(arena):
        sort_by_group(classes, search.space.numbers[0], line.rows, line.values, arena)
    parallel_for(
        search_line_segment, &line, count_segments(n),
        (2 + search.sample.parameters.k / 8.0) * SEGMENT, worker,
    )


cdef void search_line_segment(void* context, Py_ssize_t segment, Worker* _worker) noexcept nogil:
    """On a line, a row and its k neighbours are consecutive: try each split to left and right."""
    cdef Line* line = <Line*>context
    cdef const Partition* classes = &line.search.space.classes
    cdef const double* values = line.values
    cdef double* by_row = line.search.radii
    cdef Py_ssize_t first = segment * SEGMENT, end = min(first + SEGMENT, classes.n_rows)
    cdef Py_ssize_t group = classes.group[line.rows[first]] if classes.group else 0
    cdef Py_ssize_t start, stop, k, n_left, place
    cdef double[SEGMENT] radii
    for place in range(end - first):
        radii[place] = FAR
    while line.class_start[group] < end:
        start, stop = line.class_start[group], line.class_start[group + 1]
        k = min(line.search.sample.parameters.k, stop - start - 1)
        for n_left in range(k + 1):
            for place in range(max(first, start + n_left), min(end, stop - k + n_left)):
                radii[place - first] = min(
                    radii[place - first],
                    max(values[place] - values[place - n_left],
                        values[place + k - n_left] - values[place]),
                )
        group += 1
    for place in range(first, end):
        by_row[line.rows[place]] = min(by_row[line.rows[place]], radii[place - first])


cdef void search_leaf(void* context, Py_ssize_t step, Worker* worker) noexcept nogil:
    cdef Search* search = <Search*>context
    cdef Py_ssize_t leaf = search.forest.leaves[step], k = search.sample.parameters.k
    cdef Points points = search.forest.points
    cdef Reals[DEFAULT_K] few
    cdef Shortlist default = shortlist_of(DEFAULT_K), shortlist = shortlist_of(k)
    cdef Reals* many = <Reals*>new_distances(&worker.scratch, &shortlist)
    cdef Reals[4] small
    cdef Reals* query = <Reals*>allocate(&worker.scratch, points.d, sizeof(Reals))
    # Constant arguments compile the common cases to loops that stay in registers.
    if k != DEFAULT_K or points.squared:
        find_leaf_radii(search, leaf, points, query, many, &shortlist, many, worker)
    elif points.d == 2:
        find_leaf_radii(search, leaf, unsquared(points, 2), small, few, &default, many, worker)
    elif points.d == 3:
        find_leaf_radii(search, leaf, unsquared(points, 3), small, few, &default, many, worker)
    elif points.d == 4:
        find_leaf_radii(search, leaf, unsquared(points, 4), small, few, &default, many, worker)
    else:
        points = unsquared(points, points.d)
        find_leaf_radii(search, leaf, points, query, few, &default, many, worker)


cdef inline Points unsquared(Points points, Py_ssize_t d) noexcept nogil:
    points.d, points.squared = d, False
    return points


cdef inline void find_leaf_radii(
    Search* search, Py_ssize_t leaf, Points points, Reals* query, Reals* best,
    Shortlist* shortlist, Reals* result, Worker* worker,
) noexcept nogil:
    cdef const Forest* forest = &search.forest
    cdef const Node* home = &forest.nodes[leaf]
    cdef const Node* node
    cdef Walk walk = new_walk(forest, &worker.scratch)
    cdef double[N_REALS] radii
    cdef int most_single_lanes = (
        0 if points.squared or shortlist.k > LONGEST_CHAIN else 5 * N_REALS // 8
    )
    cdef double window = search.sample.parameters.theiler
    cdef Py_ssize_t place = home.start - N_REALS, n_lanes, other, lane, row, n_scanned = 0
    while place + N_REALS < home.end:
        if stopped(worker, n_scanned * (points.d + shortlist.k) / 2):
            return
        place += N_REALS
        n_lanes, n_scanned = min(<Py_ssize_t>N_REALS, home.end - place), 0
        for lane in range(N_REALS):
            radii[lane] = search.radii[forest.rows[place + lane]] if lane < n_lanes else -FAR
        if not reals_at_most(reals_of(0), reals_at(radii)):
            continue
        load_queries(&points, block_of(&points, home.start, home.end), place, query)
        reset_shortlist(best, shortlist, reals_at(radii))
        start_walk(&walk, leaf, query, points.times + place)
        node = next_leaf(&walk, &points, query, best[shortlist.k - 1])
        while node:
            if node != home and count_bits(walk.lanes) <= most_single_lanes:
                scan_leaf_by_query(best, shortlist, &points, query, place, walk.lanes, node, window)
            else:
                scan_leaf(best, shortlist, &points, query, place, node, node == home, window)
            n_scanned += LEAF_ROWS
            node = next_leaf(&walk, &points, query, best[shortlist.k - 1])
        flush_pending(best, shortlist)

        for other in range(shortlist.k):
            result[other] = best[other]
        for lane in range(n_lanes):
            row = forest.rows[place + lane]
            if radii[lane] > 0:
                radii[lane] = (<double*>&result[search.n_neighbours[row] - 1])[lane]
                search.radii[row] = true_distance(&points, radii[lane])
        if search.extents:
            find_extents(search, leaf, place, n_lanes, reals_at(radii), worker)


cdef inline void scan_leaf(
    Reals* best, Shortlist* shortlist, const Points* points, const Reals* query, Py_ssize_t place,
    const Node* leaf, bint is_home, double window,
) noexcept nogil:
    """Insert each row of a leaf for all the queries."""
    cdef PointBlock block = block_of(points, leaf.start, leaf.end)
    cdef bint inserts_untested = points.d + shortlist.k < INSERT_UNTESTED
    cdef Py_ssize_t first = leaf.start
    cdef Reals[BATCH] distances
    while first < leaf.end:
        batch_distances(points, query, block, first, 0, points.d, distances)
        if first + BATCH > leaf.end or is_home or window:
            exclude_candidates(points, place, first, leaf.end, window, distances)
        if inserts_untested or any_nearer(distances, best[shortlist.k - 1]):
            insert_batch(best, shortlist, distances)
        first += BATCH


cdef inline void scan_leaf_by_query(
    Reals* best, const Shortlist* shortlist, const Points* points, const Reals* query,
    Py_ssize_t place, unsigned lanes, const Node* leaf, double window,
) noexcept nogil:
    """Where few queries reach a leaf, take them in turn and put the leaf's rows in the lanes."""
    cdef PointBlock block = block_of(points, leaf.start, leaf.end)
    cdef Reals[LEAF_REGISTERS] distances
    cdef Reals radii = best[shortlist.k - 1]
    cdef Py_ssize_t lane, member
    cdef const double* times = points.times
    cdef uint64_t within
    while lanes:
        lane = count_low_zeros(lanes)
        lanes &= lanes - 1
        within = leaf_distances(
            points, query, lane, block, leaf.start, (<double*>&radii)[lane], distances
        )
        while within:
            member = count_low_zeros(within)
            within &= within - 1
            if not window or fabs(times[leaf.start + member] - times[place + lane]) > window:
                insert_in_lane(best, shortlist, lane, (<double*>distances)[member])


cdef inline void exclude_candidates(
    const Points* points, Py_ssize_t place, Py_ssize_t first, Py_ssize_t end, double window,
    Reals* distances,
) noexcept nogil:
    """Remove candidates past the end of their leaf or in a query's window, itself included."""
    cdef Py_ssize_t other
    for other in range(BATCH):
        distances[other] = by_window(
            points.times + place, points.times[first + other],
            window if first + other < end else INFINITY, reals_of(FAR), distances[other],
        )


cdef inline bint any_nearer(const Reals* distances, Reals radius) noexcept nogil:
    cdef Reals nearest = distances[0]
    cdef Py_ssize_t other
    for other in range(1, BATCH):
        nearest = reals_min(nearest, distances[other])
    return reals_at_most(nearest, radius)


cdef void find_extents(
    Search* search, Py_ssize_t leaf, Py_ssize_t place, Py_ssize_t n_lanes, Reals radius,
    Worker* worker,
) noexcept nogil:
    """For each variable, the distance to the farthest of the neighbours within the joint radius."""
    cdef const Points* points = &search.forest.points
    cdef const Column** numbers = search.space.numbers
    cdef Py_ssize_t n = search.sample.n, n_variables = count_variables(search.space)
    cdef Reals* extents = <Reals*>allocate(&worker.scratch, n_variables, sizeof(Reals))
    cdef double window = search.sample.parameters.theiler
    cdef Reals[BATCH] joint, partial
    cdef Py_ssize_t batch, first, other, first_dim, dim, variable, lane
    cdef Reals* query = <Reals*>allocate(&worker.scratch, points.d, sizeof(Reals))
    cdef Walk walk = new_walk(&search.forest, &worker.scratch)
    if failed(&worker.scratch):
        return
    cdef const Node* node = &search.forest.nodes[leaf]
    cdef PointBlock block = block_of(points, node.start, node.end)
    load_queries(points, block, place, query)
    memset(extents, 0, n_variables * sizeof(Reals))
    start_walk(&walk, leaf, query, points.times + place)
    node = next_leaf(&walk, points, query, radius)
    while node:
        block = block_of(points, node.start, node.end)
        for batch in range(count_batches(node.end - node.start)):
            first = node.start + batch * BATCH
            batch_distances(points, query, block, first, 0, points.d, joint)
            exclude_candidates(points, place, first, node.end, window, joint)
            if not any_nearer(joint, radius):
                continue
            first_dim = 0
            for dim in range(points.d):
                if points.ends_variable[dim]:
                    batch_distances(points, query, block, first, first_dim, dim + 1, partial)
                    variable, first_dim = numbers[dim].variable, dim + 1
                    for other in range(BATCH):
                        extents[variable] = reals_max(
                            extents[variable],
                            reals_pick(joint[other], radius, partial[other], reals_of(0)),
                        )
        node = next_leaf(&walk, points, query, radius)
    for variable in range(n_variables):
        for lane in range(n_lanes):
            search.extents[variable * n + search.forest.rows[place + lane]] = true_distance(
                points, (<double*>&extents[variable])[lane]
            )
