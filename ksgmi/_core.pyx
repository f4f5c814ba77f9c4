# cython: language_level=3, cdivision=True, wraparound=False, initializedcheck=False
# cython: auto_pickle=False, freethreading_compatible=True
"""The kernel's entry points. Its parts are in `_kernel`, in the layers that are included below.

This file is compiled once for each instruction set, and `_base.backend` picks one. The routes,
with the part that each step is in:

    Table(blocks)                    sort each column once (ranking), scale and dither it (scaling)
      |
    Table.estimate, estimate_batch   a task: some columns as variables, some as the condition
      |
    load_sample                      keep the usable rows and columns (sample, subsets)
      |
      +-- two columns, without a window (routes); fine ties are broken at random first
      |     |
      |     +-- the same ranks in both: a closed form
      |     |
      |     +-- tie-free normal scores, algorithm 1, up to GRID_ROWS rows (pair_grid)
      |     |     search strips of 32-bit integers (strips, scanning), count by look-up (grid)
      |     |
      |     +-- one value in most rows (pair_sparse)
      |     |     count equal rows, search the others as one strip and the commonest along a line
      |     |
      |     +-- any other two columns of numbers, or where those routes give up (pair)
      |           count equal rows (partition), search strips of doubles, count (marginal)
      |
      +-- vectors, conditions, labels, Theiler windows, local terms (terms)
            count equal rows (partition)
            search (radii): along a line in one dimension, else a k-d tree for each class (tree)
            count (counts): bit sets of ranks (boxes), or the tree for balls and small classes
            take each row's window back out of its counts (windows)

    k="auto" on a pair then adds coarser views of the same sample (bins, views, evidence).

Conventions:

- A *row* is an observation, a *place* an index into some sorted order, a *level* a distinct value.
- Below the entry points nothing holds the GIL or raises. Running out of memory and Ctrl-C set a
  status that all threads share; a function checks `failed` before it uses what it allocated, and
  returns early.
- Results are sums of integers, so they do not depend on the order of work or the thread count.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_Occurred
from cpython.pycapsule cimport PyCapsule_New
from cython.parallel cimport parallel, threadid
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport (
    INFINITY,
    M_PI,
    NAN,
    copysign,
    exp,
    fabs,
    fabsf,
    frexp,
    ldexp,
    log,
    log1p,
    nextafter,
    sqrt,
)
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memmove, memset
from scipy.special.cython_special cimport ndtri
from scipy.special.cython_special cimport psi as digamma

from ksgmi cimport cython_api as interface

from collections import namedtuple
from functools import lru_cache

import numpy as np

cnp.import_array()

include "_kernel/base/platform.pxi"
include "_kernel/base/lanes.pxi"
include "_kernel/base/numbers.pxi"
include "_kernel/base/arena.pxi"
include "_kernel/base/workers.pxi"

include "_kernel/column/marginal.pxi"
include "_kernel/column/grid.pxi"
include "_kernel/column/ranking.pxi"
include "_kernel/column/subsets.pxi"
include "_kernel/column/dither.pxi"
include "_kernel/column/scaling.pxi"
include "_kernel/column/preparing.pxi"
include "_kernel/column/partition.pxi"
include "_kernel/column/bins.pxi"

include "_kernel/search/nearest.pxi"
include "_kernel/search/strips.pxi"
include "_kernel/search/scanning.pxi"
include "_kernel/search/space.pxi"
include "_kernel/search/points.pxi"
include "_kernel/search/tree.pxi"
include "_kernel/search/boxes.pxi"

include "_kernel/estimate/sample.pxi"
include "_kernel/estimate/pair_grid.pxi"
include "_kernel/estimate/pair.pxi"
include "_kernel/estimate/radii.pxi"
include "_kernel/estimate/windows.pxi"
include "_kernel/estimate/counts.pxi"
include "_kernel/estimate/rectangles.pxi"
include "_kernel/estimate/terms.pxi"
include "_kernel/estimate/pair_sparse.pxi"
include "_kernel/estimate/routes.pxi"
include "_kernel/estimate/evidence.pxi"
include "_kernel/estimate/views.pxi"
include "_kernel/estimate/estimate.pxi"

tabulate_for_bins()

cdef enum:
    CACHED_ROWS = 1 << 17


cdef class Call:
    """The threads and memory of one call from Python."""

    cdef Status status
    cdef Worker lead

    def __cinit__(self, Py_ssize_t n_threads):
        start_worker(&self.lead, &self.status)
        self.lead.n_threads, self.lead.polls = n_threads, True

    def __dealloc__(self):
        free_blocks(release_worker(&self.lead, NULL))

    cdef int check(self) except -1:
        return raise_if_stopped(self.status)


cdef class SharedScores:
    cdef Call call
    cdef NormalScores* scores

    def __cinit__(self, Py_ssize_t n_rows, Py_ssize_t n_threads):
        self.call = Call(n_threads)
        with nogil:
            self.scores = new_normal_scores(n_rows, &self.call.lead.store, &self.call.lead)
        self.call.check()


recent_scores = lru_cache(maxsize=4)(SharedScores)

SCALES = {"normal": NORMAL, "standard": STANDARD, None: UNSCALED}

DetachedValue = namedtuple("DetachedValue", "column value n_rows is_far")
Profile = namedtuple("Profile", "n_present n_levels is_label has_infinity n_missing largest_level")


cdef struct Batch:
    Task first
    Parameters parameters
    Py_ssize_t n_columns, n_rows
    double* scores
    int32_t* rows_used
    const Bins** bins  # by column, and
    double* evidence  # by task; only under k="auto"
    const double* steps  # by task; NULL unless the rows are autocorrelated


cdef void estimate_in_batch(void* context, Py_ssize_t index, Worker* worker) noexcept nogil:
    cdef Batch* batch = <Batch*>context
    cdef Task task = batch.first
    task.columns += index * batch.n_columns
    if task.source_rows:
        task.source_rows += index * batch.n_rows
    if task.seed:
        task.seed += index
    cdef const double* steps = batch.steps + index if batch.steps else NULL
    cdef Estimate estimate = (
        estimate_by_views(
            &task, &batch.parameters, batch.bins, steps, batch.evidence + index, worker
        )
        if batch.evidence else estimate_task(&task, &batch.parameters, NULL, worker)
    )
    batch.scores[index], batch.rows_used[index] = estimate.value, estimate.n_rows


cdef struct Binning:
    const Column* columns
    const Bins** bins


cdef void bin_column(void* context, Py_ssize_t index, Worker* worker) noexcept nogil:
    cdef Binning* binning = <Binning*>context
    cdef const Column* column = &binning.columns[index]
    if column.level and column.n == column.n_rows and column.n_levels > 1:
        binning.bins[index] = new_bins(column, &worker.store, worker)


cdef class Table:
    """Columns sorted and scaled once, for any number of estimates. See `_core.pyi`."""

    cdef readonly Py_ssize_t n_rows, n_columns
    cdef readonly bint has_gaps, has_infinity
    cdef readonly list detached_values
    cdef readonly cnp.ndarray times
    cdef object __weakref__
    cdef Column* columns
    cdef Block* memory
    cdef Scale scale
    cdef SharedScores shared
    cdef tuple parts
    cdef list blocks  # of the columns in order, each with the rows taken from it or None
    cdef const Bins** bins

    def __init__(self, blocks, labels, scale, Py_ssize_t n_threads, times=None, gaps_as_values=()):
        cdef cnp.ndarray block
        cdef Py_ssize_t index = 0, offset
        self.n_rows, self.scale = len(blocks[0]), SCALES[scale]
        self.times = None if times is None else np.ascontiguousarray(times, dtype=np.int32)
        for block in blocks:
            check_block(block, self.n_rows)
            self.n_columns += block.shape[1]
        self.blocks = [(given, None) for given in blocks]
        cdef Call call = Call(n_threads)
        cdef Source* sources = <Source*>allocate(&call.lead.scratch, self.n_columns, sizeof(Source))
        self.allocate_columns(call)
        for block in blocks:
            for offset in range(block.shape[1]):
                sources[index] = Source(
                    block.data + offset * block.strides[1], block.strides[0],
                    cnp.PyArray_TYPE(block) == cnp.NPY_FLOAT32, False,
                )
                self.columns[index].n_rows = self.n_rows
                index += 1
        for index in labels:
            self.column(index).is_label = True
        for index in gaps_as_values:
            sources[self.column(index) - self.columns].gaps_are_values = True

        cdef const NormalScores* known = self.cached_scores()
        with nogil:
            prepare_columns(self.columns, sources, self.n_columns, self.scale, known, &call.lead)
        self.detached_values = []
        for index in range(self.n_columns):
            self.find_detached(index, sources[index])
        self.keep_memory(call)
        self.share_scores(n_threads)
        self.summarize()

    def __dealloc__(self):
        free_blocks(self.memory)

    def __add__(self, Table other not None):
        if (self.n_rows, self.scale) != (other.n_rows, other.scale):
            raise ValueError("the tables differ in their rows or scale")
        cdef Table both = Table.__new__(Table)
        cdef Call call = Call(1)
        both.n_rows, both.n_columns = self.n_rows, self.n_columns + other.n_columns
        both.scale, both.times, both.parts = self.scale, self.times, (self, other)
        both.blocks = self.blocks + other.blocks
        both.shared = other.shared if self.shared is None else self.shared
        both.allocate_columns(call)
        memcpy(both.columns, self.columns, self.n_columns * sizeof(Column))
        memcpy(both.columns + self.n_columns, other.columns, other.n_columns * sizeof(Column))
        both.keep_memory(call)
        both.summarize()
        return both

    def take(self, rows, Py_ssize_t n_threads=1):
        cdef cnp.ndarray chosen = checked_indices(rows, len(rows), 1, self.n_rows).ravel()
        if not len(chosen) or (chosen[1:] < chosen[:len(chosen) - 1]).any():
            raise ValueError("take needs at least one row, and the rows in ascending order")
        cdef Table part = Table.__new__(Table)
        cdef Call call = Call(n_threads)
        part.n_rows, part.n_columns, part.scale = len(chosen), self.n_columns, self.scale
        part.times = chosen.copy() if self.times is None else self.times[chosen]
        part.blocks = [
            (block, chosen if kept is None else kept[chosen]) for block, kept in self.blocks
        ]
        part.allocate_columns(call)
        memcpy(part.columns, self.columns, self.n_columns * sizeof(Column))
        cdef const NormalScores* known = part.cached_scores()
        with nogil:
            take_columns(
                part.columns, part.n_columns, <const int32_t*>chosen.data, part.n_rows, part.scale,
                known, &call.lead,
            )
        part.keep_memory(call)
        part.share_scores(n_threads)
        part.summarize()
        return part

    cdef const NormalScores* cached_scores(self) except? NULL:
        if self.scale != NORMAL or not 1 < self.n_rows <= CACHED_ROWS:
            return NULL
        self.shared = recent_scores(self.n_rows, 1)
        return self.shared.scores

    cdef int allocate_columns(self, Call call) except -1:
        self.columns = <Column*>allocate(&call.lead.store, self.n_columns, sizeof(Column))
        call.check()
        memset(self.columns, 0, self.n_columns * sizeof(Column))
        return 0

    cdef int keep_memory(self, Call call) except -1:
        self.memory = release_worker(&call.lead, self.memory)
        return call.check()

    cdef int share_scores(self, Py_ssize_t n_threads) except -1:
        cdef Py_ssize_t index
        cdef Column* column
        for index in range(self.n_columns):
            column = &self.columns[index]
            if column.n == self.n_rows and needs_scaling(column) and self.scale == NORMAL:
                if self.shared is None:
                    self.shared = SharedScores(self.n_rows, n_threads)
                column.marginal = self.shared.scores.marginal
        return 0

    cdef int find_detached(self, Py_ssize_t index, Source source) except -1:
        cdef Column* column = &self.columns[index]
        cdef Py_ssize_t last = column.n_levels - column.has_gap_level - 1, end
        cdef bint is_far
        if column.is_label or not column.level or last < 2:
            return 0
        for end in range(0, last + 1, last):
            if level_size(column, end) > 1 and level_value(column, source, end) != 0:
                is_far = is_far_out(column, source, end)
                if is_far or level_value(column, source, end) < 0 <= level_value(column, source, 1):
                    self.detached_values.append(DetachedValue(
                        index, level_value(column, source, end), level_size(column, end), is_far
                    ))
        return 0

    cdef void summarize(self) noexcept:
        cdef Py_ssize_t index
        cdef Column* column
        for index in range(self.n_columns):
            column = &self.columns[index]
            self.has_gaps |= column.n < self.n_rows
            self.has_infinity |= has_infinity(column)

    cdef Column* column(self, Py_ssize_t index) except NULL:
        if not 0 <= index < self.n_columns:
            raise IndexError(f"the table has no column {index}")
        return &self.columns[index]

    cdef const Bins** complete_bins(self, Py_ssize_t n_threads) except NULL:
        """Bin the complete columns on first use. Those without ties share their bins."""
        if self.bins:
            return self.bins
        cdef Call call = Call(n_threads)
        cdef Py_ssize_t index
        cdef const Bins* tie_free = NULL
        cdef const Column* column
        cdef const Bins** bins = <const Bins**>allocate(
            &call.lead.store, self.n_columns, sizeof(Bins*)
        )
        cdef Binning binning = Binning(self.columns, bins)
        call.check()
        with nogil:
            for index in range(self.n_columns):
                column = &self.columns[index]
                if not tie_free and count_values(column) == column.n_levels == self.n_rows:
                    tie_free = new_bins(column, &call.lead.store, &call.lead)
                bins[index] = tie_free
            parallel_for(bin_column, &binning, self.n_columns, 2.0 * self.n_rows, &call.lead)
        self.keep_memory(call)
        self.bins = bins
        return bins

    def profile(self, Py_ssize_t index):
        cdef Column* column = self.column(index)
        return Profile(
            column.n, column.n_levels, column.is_label, has_infinity(column),
            self.n_rows - count_values(column), column.largest_level,
        )

    def levels(self, Py_ssize_t index):
        cdef Column* column = self.column(index)
        cdef int32_t[::1] levels = np.full(self.n_rows, -1, dtype=np.int32)
        cdef Py_ssize_t place
        for place in range(column.n):
            levels[column.order[place]] = level_at(column, place)
        return np.asarray(levels)

    def values(self, Py_ssize_t index):
        self.column(index)
        for block, rows in self.blocks:
            if index < block.shape[1]:
                return block[:, index] if rows is None else block[rows, index]
            index -= block.shape[1]

    def scaled(self, Py_ssize_t index):
        cdef Column* column = self.column(index)
        if column.is_label or column.n_levels < 2:
            levels = self.levels(index)
            return np.where(levels < 0, np.nan, levels)
        cdef double[::1] ascending = np.full(self.n_rows, np.nan)
        write_scaled(column, self.scale, NULL, &ascending[0])
        return np.asarray(ascending)[np.asarray(<int32_t[:self.n_rows]>column.rank)]

    def sharing_scores(self):
        cdef uint8_t[::1] sharing = np.empty(self.n_columns, dtype=np.uint8)
        cdef Py_ssize_t index
        for index in range(self.n_columns):
            sharing[index] = (
                self.shared is not None
                and self.columns[index].marginal == self.shared.scores.marginal
            )
        return np.asarray(sharing).view(np.bool_)

    def bulk(self, Py_ssize_t index):
        cdef Column* column = self.column(index)
        cdef Py_ssize_t low = column.n // 20, high = column.n - 1 - low
        if not column.marginal or level_at(column, low) == level_at(column, high):
            return 0.0
        return column.marginal.values[high] - column.marginal.values[low]

    def is_evenly_spaced(self, Py_ssize_t index):
        return self.column(index).is_evenly_spaced

    def log_unit(self, Py_ssize_t index):
        return self.column(index).log_unit

    cdef Parameters parameters_for(self, options) except *:
        if self.has_infinity and self.scale != NORMAL:
            raise ValueError("infinities cannot be scaled")
        cdef Parameters parameters
        parameters.k, parameters.theiler = min(options.k, self.n_rows), min(options.theiler, 2**31)
        parameters.algorithm, parameters.euclidean = options.algorithm, options.norm == "euclidean"
        parameters.scale = self.scale
        parameters.scores = NULL if self.shared is None else self.shared.scores
        parameters.times = NULL if self.times is None else <int32_t*>self.times.data
        return parameters

    cdef Task plan_task(self, widths, Call call) except *:
        """A task on the table's columns in order."""
        cdef Py_ssize_t n_columns = sum(widths), index
        cdef int32_t* columns = new_ints(&call.lead.store, n_columns)
        cdef int32_t* sizes = new_ints(&call.lead.store, len(widths))
        call.check()
        for index in range(n_columns):
            columns[index] = index
        for index in range(len(widths)):
            sizes[index] = widths[index]
        return Task(self.columns, columns, sizes, len(widths) - 1, NULL, NULL)

    def estimate(self, widths, options, Py_ssize_t n_threads, double[::1] local=None):
        cdef Call call = Call(n_threads)
        cdef Parameters parameters = self.parameters_for(options)
        cdef Task task = self.plan_task(widths, call)
        cdef double* terms = NULL if local is None else &local[0]
        cdef Estimate estimate
        with nogil:
            estimate = estimate_task(&task, &parameters, terms, &call.lead)
        call.check()
        return estimate.value, estimate.n_rows

    def radii(self, options, Py_ssize_t n_threads):
        cdef Call call = Call(n_threads)
        cdef Parameters parameters = self.parameters_for(options)
        cdef Task task = self.plan_task((self.n_columns, 0), call)
        cdef cnp.ndarray radii = np.empty(self.n_rows)
        cdef Estimate estimate
        with nogil:
            estimate = measure_radii(&task, &parameters, <double*>radii.data, &call.lead)
        call.check()
        return radii[:estimate.n_rows], estimate.value

    def estimate_batch(
        self, tasks, widths, options, Py_ssize_t n_threads, seeds=None, source_rows=None,
        double[::1] evidence=None, const double[::1] steps=None,
    ):
        cdef Call call = Call(n_threads)
        cdef Py_ssize_t count = len(tasks), n_columns = sum(widths), index
        cdef cnp.ndarray scores = np.empty(count), rows_used = np.empty(count, dtype=np.int32)
        cdef Batch batch = Batch(
            self.plan_task(widths, call), self.parameters_for(options), n_columns, self.n_rows,
            <double*>scores.data, <int32_t*>rows_used.data, NULL, NULL, NULL,
        )
        if evidence is not None and count:
            if tuple(widths) != (1, 1, 0) or len(evidence) != count:
                raise ValueError("views need pairs of columns, and room for each one's evidence")
            batch.bins, batch.evidence = self.complete_bins(n_threads), &evidence[0]
            if steps is not None:
                if len(steps) != count:
                    raise ValueError("each pair needs its number of steps")
                batch.steps = &steps[0]
        cdef cnp.ndarray columns = checked_indices(tasks, count, n_columns, self.n_columns)
        batch.first.columns = <const int32_t*>columns.data
        if source_rows is not None:
            source_rows = checked_indices(source_rows, count, self.n_rows, self.n_rows)
            batch.first.source_rows = <const int32_t*>cnp.PyArray_DATA(source_rows)
        if seeds is not None:
            seeds = np.ascontiguousarray(seeds, dtype=np.uint64).reshape(count)
            batch.first.seed = <const uint64_t*>cnp.PyArray_DATA(seeds)

        cdef Py_ssize_t k = batch.parameters.k
        cdef double work = self.n_rows * work_per_row(self.n_rows, n_columns, k) / 2
        with nogil:
            if work < WORTH_THREADS or (work < LONGEST_UNPOLLED and count >= 2 * n_threads):
                parallel_for(estimate_in_batch, &batch, count, work, &call.lead)
            else:
                for index in range(count):
                    run_step(estimate_in_batch, &batch, index, 0, &call.lead)
        call.check()
        return scores, rows_used


cdef int check_block(cnp.ndarray block, Py_ssize_t n_rows) except -1:
    if (
        block.ndim != 2 or block.shape[0] != n_rows or not cnp.PyArray_ISBEHAVED_RO(block)
        or cnp.PyArray_TYPE(block) not in (cnp.NPY_FLOAT64, cnp.NPY_FLOAT32)
    ):
        raise ValueError("a table is made of equally long 2-D blocks of aligned native floats")
    return 0


cdef cnp.ndarray checked_indices(indices, Py_ssize_t count, Py_ssize_t width, Py_ssize_t limit):
    cdef cnp.ndarray array = np.ascontiguousarray(indices, dtype=np.int32).reshape(count, width)
    cdef const uint32_t* values = <const uint32_t*>array.data
    cdef uint32_t largest = 0
    cdef Py_ssize_t index
    for index in range(count * width):
        largest = max(largest, values[index])
    if count and largest >= limit:
        raise IndexError(f"an index is not in range({limit})")
    return array


include "_kernel/combining.pxi"
include "_kernel/ties.pxi"
include "_kernel/foreign.pxi"
