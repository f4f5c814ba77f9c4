# A k-d tree for each class of a space, and a walk through it from one leaf outward.
#
# Each node keeps its rows sorted along every dimension, so its box is read from the ends of those
# lists and a split needs no selection. A split halves the rows or, in a run of ties, cuts the run
# free; the depth is therefore at most about log2(n) + 2 d.
#
# Uses: lanes, arena, workers, ranking, partition, space, points.

cdef enum:
    # In several dimensions a walk visits many nodes, and cannot predict which it will enter.
    BREADTH_FIRST_DIMENSIONS = 4
    BREADTH_FIRST_ROWS = 4096
    MOST_COLLECTED = 4 * BREADTH_FIRST_ROWS // LEAF_ROWS + 1  # a leaf is at least a quarter full


cdef struct Interval:
    int32_t low, high


cdef struct Node:
    int32_t start, end
    int32_t parent  # -1 for a root
    int32_t child  # the second child follows the first; 0 for a leaf
    int32_t axis, split


cdef struct Forest:
    # The roots come first among the nodes, in the order of their classes.
    const Space* space
    Py_ssize_t leaf_rows
    double unit
    Node* nodes
    double* boxes  # the low and then the high corner of each node
    Interval* ranks  # the same in ranks, for each node and dimension
    Py_ssize_t n_nodes, first_unsplit, depth
    int32_t* lists  # for each dimension, the rows by leaf and then along that dimension
    int32_t* leaves
    Py_ssize_t n_leaves
    # Only in a search forest:
    Points points
    int32_t* rows  # by place
    Interval* periods  # the first and last time in each node; NULL without a wide window


cdef struct LeafHit:
    int32_t node
    unsigned lanes


cdef struct Walk:
    const Node* nodes
    const double* boxes
    int32_t* stack
    Py_ssize_t size, home
    const double* origin  # one lane of the queries
    const Interval* periods
    const double* times  # of the queries
    double window
    unsigned lanes  # those that reach the leaf last returned
    LeafHit* found  # leaves that `collect_leaves` has lined up
    Py_ssize_t n_found


cdef void build_search_forest(
    Forest* forest, const Space* space, Worker* worker
) noexcept nogil:
    """Build a forest with small leaves, and store their points for walks. O(d n log n)."""
    forest.points = plan_points(space, &worker.scratch)
    forest.rows = new_ints(&worker.scratch, space.n_rows)
    build_forest(forest, space, LEAF_ROWS, forest.points.unit, worker)
    parallel_for(store_leaf, forest, forest.n_leaves, 2.0 * LEAF_ROWS * space.n_numbers, worker)
    forest.periods = NULL
    if space.window >= LEAF_ROWS and not failed(&worker.scratch):
        find_periods(forest, &worker.scratch)


cdef void find_periods(Forest* forest, Arena* arena) noexcept nogil:
    cdef Interval* periods = <Interval*>allocate(arena, forest.n_nodes, sizeof(Interval))
    cdef Py_ssize_t index, place
    cdef const Node* node
    cdef double first, last
    if not periods:
        return
    for index in range(forest.n_nodes - 1, -1, -1):
        node = &forest.nodes[index]
        if node.child:
            first = min(periods[node.child].low, periods[node.child + 1].low)
            last = max(periods[node.child].high, periods[node.child + 1].high)
        else:
            first = last = forest.points.times[node.start]
            for place in range(node.start, node.end):
                first = min(first, forest.points.times[place])
                last = max(last, forest.points.times[place])
        periods[index] = Interval(<int32_t>first, <int32_t>last)
    forest.periods = periods


cdef void store_leaf(void* context, Py_ssize_t step, Worker* _worker) noexcept nogil:
    """Store a leaf's rows along its longest side, so that each register of them is compact."""
    cdef Forest* forest = <Forest*>context
    cdef const Node* leaf = &forest.nodes[forest.leaves[step]]
    cdef const int32_t* rows = forest.lists + leaf.axis * forest.space.n_rows
    cdef Py_ssize_t size = leaf.end - leaf.start
    memcpy(forest.rows + leaf.start, rows + leaf.start, size * sizeof(int32_t))
    place_points(&forest.points, forest.space, rows, leaf.start, leaf.end)


cdef void build_forest(
    Forest* forest, const Space* space, Py_ssize_t leaf_rows, double unit,
    Worker* worker,
) noexcept nogil:
    """Build a tree for each class, in scratch memory, without its points. O(d n log n).

    Leaves hold at most `leaf_rows` rows, and boxes are multiplied by `unit`.
    """
    cdef Arena* arena = &worker.scratch
    cdef Py_ssize_t n = space.n_rows, d = space.n_numbers, n_roots = space.classes.n_groups
    cdef Py_ssize_t most_leaves = n // fewest_rows(leaf_rows) + n_roots, root, count
    forest.space, forest.leaf_rows, forest.unit = space, leaf_rows, unit
    forest.n_nodes, forest.first_unsplit, forest.n_leaves, forest.depth = n_roots, 0, 0, 0
    forest.lists, forest.leaves = new_ints(arena, n * d), new_ints(arena, most_leaves)
    forest.nodes = <Node*>allocate(arena, 2 * most_leaves, sizeof(Node))
    forest.boxes = new_reals(arena, 2 * most_leaves * 2 * d)
    forest.ranks = <Interval*>allocate(arena, 2 * most_leaves * d, sizeof(Interval))
    cdef const int32_t* start = group_starts(&space.classes, arena)
    if failed(arena):
        return
    parallel_for(list_dimension, forest, d, 2.0 * n, worker)
    for root in range(n_roots):
        forest.nodes[root] = Node(start[root], start[root + 1], -1, 0, 0, 0)
    while forest.first_unsplit < forest.n_nodes and not failed(arena):
        count = forest.n_nodes - forest.first_unsplit
        parallel_for(split_node, forest, count, 1.5 * d * n / count, worker)
        if not failed(arena):
            add_children(forest)


cdef inline Py_ssize_t fewest_rows(Py_ssize_t leaf_rows) noexcept nogil:
    return leaf_rows // 4


cdef void list_dimension(void* context, Py_ssize_t dim, Worker* worker) noexcept nogil:
    cdef Forest* forest = <Forest*>context
    cdef int32_t* rows = forest.lists + dim * forest.space.n_rows
    sort_by_group(&forest.space.classes, forest.space.numbers[dim], rows, NULL, &worker.scratch)


cdef void add_children(Forest* forest) noexcept nogil:
    cdef Py_ssize_t end = forest.n_nodes, index
    cdef Node* node
    for index in range(forest.first_unsplit, end):
        node = &forest.nodes[index]
        if node.split:
            node.child = forest.n_nodes
            forest.nodes[node.child] = Node(node.start, node.split, index, 0, 0, 0)
            forest.nodes[node.child + 1] = Node(node.split, node.end, index, 0, 0, 0)
            forest.n_nodes += 2
        else:
            forest.leaves[forest.n_leaves] = index
            forest.n_leaves += 1
    forest.first_unsplit = end
    forest.depth += 1


cdef void split_node(void* context, Py_ssize_t step, Worker* worker) noexcept nogil:
    """Measure a node's box and, unless it is a leaf, divide its lists across the longest side."""
    cdef Forest* forest = <Forest*>context
    cdef Py_ssize_t index = forest.first_unsplit + step, n = forest.space.n_rows
    cdef Node* node = &forest.nodes[index]
    cdef Py_ssize_t d = forest.space.n_numbers, size = node.end - node.start, axis = 0, dim
    cdef double* low = forest.boxes + 2 * d * index
    cdef double* high = low + d
    cdef Interval* ranks = forest.ranks + d * index
    cdef int32_t* lists = forest.lists + node.start
    cdef const Column* column
    for dim in range(d):
        column = forest.space.numbers[dim]
        ranks[dim].low = column.rank[lists[dim * n]]
        ranks[dim].high = column.rank[lists[dim * n + size - 1]] + 1
        low[dim] = forest.unit * column.marginal.values[ranks[dim].low]
        high[dim] = forest.unit * column.marginal.values[ranks[dim].high - 1]
        axis = dim if high[dim] - low[dim] > high[axis] - low[axis] else axis
    node.axis = axis
    if size <= forest.leaf_rows:
        return

    column = forest.space.numbers[axis]
    cdef Py_ssize_t n_left = choose_split(column, lists + axis * n, size, forest.leaf_rows)
    cdef int32_t first_right = column.rank[lists[axis * n + n_left]]
    cdef int32_t* spare = new_ints(&worker.scratch, size + 2)
    node.split = node.start + n_left
    for dim in range(d):
        if dim != axis and not stopped(worker, size):
            partition_rows(lists + dim * n, size, n_left, column.rank, first_right, spare)


cdef Py_ssize_t choose_split(
    const Column* column, const int32_t* rows, Py_ssize_t size, Py_ssize_t leaf_rows
) noexcept nogil:
    """Near the middle and between full leaves, unless that would cut through a run of ties."""
    cdef Py_ssize_t middle = (size + leaf_rows) // (2 * leaf_rows) * leaf_rows, low, high, level
    cdef Py_ssize_t fewest = fewest_rows(leaf_rows)
    if column.largest_level > fewest:
        level = column.level[column.rank[rows[middle]]]
        low = count_ranked_below(column, rows, size, column.level_start[level])
        high = count_ranked_below(column, rows, size, column.level_start[level + 1])
        if high - low > fewest and (low > 0 or high < size):
            middle = low if low > size - high else high
    return min(max(middle, fewest), size - fewest)


cdef Py_ssize_t count_ranked_below(
    const Column* column, const int32_t* rows, Py_ssize_t size, Py_ssize_t rank
) noexcept nogil:
    cdef Py_ssize_t low = 0, high = size, middle
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if column.rank[rows[middle]] < rank else (low, middle)
    return low


cdef inline void partition_rows(
    int32_t* rows, Py_ssize_t size, Py_ssize_t n_left, const int32_t* rank, int32_t first_right,
    int32_t* spare,
) noexcept nogil:
    # Dividing in place would make each read wait for the writes before it.
    cdef Py_ssize_t left = 0, place
    cdef bint is_left
    for place in range(size):
        is_left = rank[rows[place]] < first_right
        spare[left] = spare[n_left + 1 + place - left] = rows[place]
        left += is_left
    memcpy(rows, spare, n_left * sizeof(int32_t))
    memcpy(rows + n_left, spare + n_left + 1, (size - n_left) * sizeof(int32_t))


cdef inline Walk new_walk(const Forest* forest, Arena* arena) noexcept nogil:
    """Allocate the stack for walks through a forest."""
    cdef LeafHit* found = <LeafHit*>allocate(arena, MOST_COLLECTED, sizeof(LeafHit))
    cdef int32_t* stack = new_ints(arena, forest.depth + 1)
    return Walk(
        forest.nodes, forest.boxes, stack, 0, 0, NULL, forest.periods, NULL, forest.space.window, 0,
        found, 0,
    )


cdef inline void start_walk(
    Walk* walk, Py_ssize_t leaf, const Reals* query, const double* times
) noexcept nogil:
    """Begin a walk at the leaf that holds the queries."""
    walk.stack[0], walk.size, walk.home, walk.origin = leaf, 1, leaf, <const double*>query
    walk.times = times


cdef inline Py_ssize_t next_node(Walk* walk) noexcept nogil:
    """The starting leaf, then the sibling of each of its ancestors, and -1 at the end."""
    if walk.size:
        walk.size -= 1
        return walk.stack[walk.size]
    cdef Py_ssize_t child = walk.home
    walk.home = walk.nodes[child].parent
    return -1 if walk.home < 0 else 2 * walk.nodes[walk.home].child + 1 - child


cdef inline void descend(Walk* walk, const Points* points, const Node* node) noexcept nogil:
    """Make a node's children come next, the nearer one first."""
    cdef bint right_first = (
        walk.origin[node.axis * N_REALS] >= walk.boxes[2 * points.d * (node.child + 1) + node.axis]
    )
    walk.stack[walk.size] = node.child + 1 - right_first
    walk.stack[walk.size + 1] = node.child + right_first
    walk.size += 2


cdef inline Reals gap_to_node(
    const Walk* walk, const Points* points, const Reals* query, Py_ssize_t node
) noexcept nogil:
    """The distance from each query to the nearest point of a node's box."""
    cdef const double* low = walk.boxes + 2 * points.d * node
    return distance_to_box(points, query, low, low + points.d)


cdef inline Reals reach_of_node(
    const Walk* walk, const Points* points, const Reals* query, Py_ssize_t node
) noexcept nogil:
    """The distance from each query to the farthest corner of a node's box."""
    cdef const double* low = walk.boxes + 2 * points.d * node
    return distance_to_box(points, query, low + points.d, low)


cdef inline unsigned lanes_reaching(
    const Walk* walk, const Points* points, const Reals* query, Py_ssize_t node, Reals radius
) noexcept nogil:
    """The queries that have a node within their radius, and not all of it in their window."""
    cdef unsigned lanes = reals_at_most(gap_to_node(walk, points, query, node), radius)
    cdef Reals times, farthest
    if walk.periods:
        times = reals_at(walk.times)
        farthest = reals_max(
            reals_subtract(times, reals_of(walk.periods[node].low)),
            reals_subtract(reals_of(walk.periods[node].high), times),
        )
        lanes &= ~reals_at_most(farthest, reals_of(walk.window))
    return lanes


cdef inline const Node* next_leaf(
    Walk* walk, const Points* points, const Reals* query, Reals radius
) noexcept nogil:
    """The next leaf that is within the radius of any query, or NULL."""
    cdef Py_ssize_t index
    cdef const Node* node
    while not walk.n_found:
        index = next_node(walk)
        if index < 0:
            return NULL
        node = &walk.nodes[index]
        walk.lanes = lanes_reaching(walk, points, query, index, radius)
        if not walk.lanes:
            continue
        if not node.child:
            return node
        if points.d >= BREADTH_FIRST_DIMENSIONS and node.end - node.start <= BREADTH_FIRST_ROWS:
            collect_leaves(walk, points, query, radius, node)
        else:
            descend(walk, points, node)
    walk.n_found -= 1
    walk.lanes = walk.found[walk.n_found].lanes
    return &walk.nodes[walk.found[walk.n_found].node]


cdef inline void collect_leaves(
    Walk* walk, const Points* points, const Reals* query, Reals radius, const Node* node
) noexcept nogil:
    """Find all the leaves within reach in a small subtree, breadth first and without branches."""
    cdef int32_t[MOST_COLLECTED] pairs
    cdef Py_ssize_t head = 0, tail = 1, n_found = 0, side, index
    cdef unsigned lanes
    cdef int32_t child
    pairs[0] = node.child
    while head < tail:
        for side in range(2):
            index = pairs[head] + side
            lanes = lanes_reaching(walk, points, query, index, radius)
            child = walk.nodes[index].child
            pairs[tail], walk.found[n_found] = child, LeafHit(index, lanes)
            tail += (lanes != 0) & (child != 0)
            n_found += (lanes != 0) & (child == 0)
        head += 1
    walk.n_found = n_found
