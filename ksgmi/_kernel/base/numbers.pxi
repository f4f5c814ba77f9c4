# Scalar arithmetic: the bits of a double, hashing, and exact sums of digamma values.
#
# Uses: lanes.

cdef extern from * nogil:
    # Scaled values stay below 2**1020, so that no distance overflows or comes near FAR.
    const double FAR "0x1.4p1021"
    # Terms are integers in units of 2**-44. Their sums are exact, and therefore the same in any
    # order and on any number of threads.
    const int64_t ONE "((int64_t)1 << 44)"
    const uint64_t GOLDEN_GAMMA "UINT64_C(0x9E3779B97F4A7C15)"

cdef enum:
    PSI_TABLE_SIZE = 1 << 16
    LOW_BITS = 24
    SEGMENT = 1024  # rows handled together, in buffers on the stack

cdef int64_t[PSI_TABLE_SIZE] PSI


cdef struct Tally:
    # A sum of terms, too wide for one integer, and the number of rows they came from.
    int64_t high, low
    Py_ssize_t n_rows


cdef inline uint64_t bits_of(double value) noexcept nogil:
    """A double's bits as an integer, which for positive values sorts as they do."""
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline double step_by(double positive, int64_t ulps) noexcept nogil:
    """Move a positive number to a neighbouring double."""
    cdef uint64_t bits = bits_of(positive) + <uint64_t>ulps
    memcpy(&positive, &bits, sizeof(bits))
    return positive


cdef inline uint64_t scramble(uint64_t state) noexcept nogil:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)


cdef inline uint64_t random_bits(uint64_t stream, Py_ssize_t draw) noexcept nogil:
    """Any draw of the SplitMix64 stream that starts at a given state."""
    return scramble(stream + <uint64_t>(draw + 1) * GOLDEN_GAMMA)


cdef inline uint32_t random_word(uint64_t stream, uint32_t draw) noexcept nogil:
    """Any draw of a stream of 32 bits, by Wellons's lowbias32. Loops over this vectorise."""
    cdef uint32_t state = (draw * 0x9E3779B9U + <uint32_t>stream) ^ <uint32_t>(stream >> 32)
    state = (state ^ (state >> 16)) * 0x7FEB352DU
    state = (state ^ (state >> 15)) * 0x846CA68BU
    return state ^ (state >> 16)


cdef inline Py_ssize_t random_below(uint32_t bits, Py_ssize_t limit) noexcept nogil:
    """Map 32 random bits to range(limit)."""
    return (bits * <uint64_t>limit) >> 32


cdef inline Py_ssize_t count_segments(Py_ssize_t n) noexcept nogil:
    """How many segments hold n rows."""
    return (n + SEGMENT - 1) // SEGMENT


cdef inline void gather(
    const Coordinate* table, const int32_t* indices, Py_ssize_t count, Coordinate* values
) noexcept nogil:
    """values = table[indices], which may overwrite the indices. O(count)."""
    cdef Py_ssize_t item
    for item in range(count):
        values[item] = table[indices[item]]


cdef inline int64_t to_fixed(double value) noexcept nogil:
    """The nearest term to a value, in units of 1 / ONE."""
    return <int64_t>(value * ONE + copysign(0.5, value))


cdef void tabulate_psi() noexcept nogil:
    cdef Py_ssize_t n
    for n in range(1, PSI_TABLE_SIZE):
        PSI[n] = to_fixed(digamma(<double>n))


tabulate_psi()


cdef inline int64_t psi(Py_ssize_t n) noexcept nogil:
    """The digamma function of a count, as a term; 0 for a count of 0."""
    if n < PSI_TABLE_SIZE:
        return PSI[n]
    cdef double middle = n - 0.5
    return to_fixed(log(middle) + 1 / (24 * middle * middle))


cdef inline int64_t total_psi(
    const int32_t* counts, Py_ssize_t n, Py_ssize_t largest
) noexcept nogil:
    """The sum of psi over counts that do not exceed `largest`. A count of 0 adds nothing."""
    cdef int64_t total = 0
    cdef Py_ssize_t index
    if largest < PSI_TABLE_SIZE:
        for index in range(n):
            total += PSI[counts[index]]
    else:
        for index in range(n):
            total += psi(counts[index])
    return total


cdef inline void add_terms(Tally* tally, int64_t total, Py_ssize_t n_rows) noexcept nogil:
    """Add the total of some rows' terms."""
    tally.high += total >> LOW_BITS
    tally.low += total & ((1 << LOW_BITS) - 1)
    tally.n_rows += n_rows


cdef inline void add_equal_terms(Tally* tally, int64_t term, Py_ssize_t n_rows) noexcept nogil:
    """Add the same term for each of some rows."""
    tally.high += (term >> LOW_BITS) * n_rows
    tally.low += (term & ((1 << LOW_BITS) - 1)) * n_rows
    tally.n_rows += n_rows


cdef double mean_term(const Tally* tally) noexcept nogil:
    """The mean of a tally of at least one row, in nats. O(1)."""
    # Carry first: the rounding below must not depend on how the terms were grouped.
    cdef int64_t high = tally.high + (tally.low >> LOW_BITS)
    cdef int64_t low = tally.low & ((1 << LOW_BITS) - 1)
    return (<double>high * (1 << LOW_BITS) + low) / ONE / tally.n_rows
