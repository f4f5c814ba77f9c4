# Arithmetic on a register of queries, written once for doubles and for 32-bit integers.
#
# Uses: nothing.

cdef extern from "lanes.h" nogil:
    ctypedef struct Reals:
        pass
    ctypedef struct Ints:
        pass
    enum:
        N_REALS
        N_INTS

    Reals reals_of(double value)
    Reals reals_add "lanes_add"(Reals a, Reals b)
    Reals reals_subtract "lanes_subtract"(Reals a, Reals b)
    Reals reals_multiply "lanes_multiply"(Reals a, Reals b)
    Reals reals_abs(Reals a)
    Reals reals_min(Reals a, Reals b)
    Reals reals_max(Reals a, Reals b)
    Reals reals_max_abs(Reals a, Reals b)
    Reals reals_widen(Reals a, Reals b)
    Reals reals_pick(Reals a, Reals b, Reals if_at_most, Reals otherwise)
    unsigned reals_at_most(Reals a, Reals b)

    Ints ints_of(int32_t value)
    Ints ints_subtract "lanes_subtract"(Ints a, Ints b)
    Ints ints_and(Ints a, Ints b)
    Ints ints_xor(Ints a, Ints b)
    Ints ints_abs(Ints a)
    Ints ints_min(Ints a, Ints b)
    Ints ints_max(Ints a, Ints b)
    Ints ints_pick "lanes_pick"(Ints a, Ints b, Ints if_at_most, Ints otherwise)
    unsigned ints_at_most(Ints a, Ints b)

    void prefetch "__builtin_prefetch"(const void* address)
    int count_bits "__builtin_popcountll"(uint64_t bits)
    int count_low_zeros "__builtin_ctzll"(uint64_t bits)

ctypedef fused Lanes:
    Reals
    Ints

ctypedef fused Coordinate:
    double
    int32_t


cdef inline Reals reals_at(const double* values) noexcept nogil:
    """A register of the doubles from an address on, which need not be aligned."""
    return (<const Reals*>values)[0]


cdef inline Ints ints_at(const int32_t* values) noexcept nogil:
    """A register of the integers from an address on, which need not be aligned."""
    return (<const Ints*>values)[0]


cdef inline void broadcast(Lanes* lanes, Coordinate value) noexcept nogil:
    """Set every lane to one value."""
    if Lanes is Reals:
        lanes[0] = reals_of(value)
    else:
        lanes[0] = ints_of(<int32_t>value)


cdef inline Lanes minus(Lanes a, Lanes b) noexcept nogil:
    """a - b in each lane."""
    if Lanes is Reals:
        return reals_subtract(a, b)
    else:
        return ints_subtract(a, b)


cdef inline Lanes smaller(Lanes a, Lanes b) noexcept nogil:
    """min(a, b) in each lane."""
    if Lanes is Reals:
        return reals_min(a, b)
    else:
        return ints_min(a, b)


cdef inline Lanes larger(Lanes a, Lanes b) noexcept nogil:
    """max(a, b) in each lane."""
    if Lanes is Reals:
        return reals_max(a, b)
    else:
        return ints_max(a, b)


cdef inline Lanes widened(Lanes a, Lanes b) noexcept nogil:
    """max(a, abs(b)) in each lane, where `a` is not negative or is the smaller in magnitude."""
    if Lanes is Reals:
        return reals_widen(a, b)
    else:
        return ints_max(a, ints_abs(b))


cdef inline unsigned at_most(Lanes a, Lanes b) noexcept nogil:
    """One bit for each lane where a <= b."""
    if Lanes is Reals:
        return reals_at_most(a, b)
    else:
        return ints_at_most(a, b)


cdef inline int count_low_ones(unsigned bits) noexcept nogil:
    """How many of the lowest bits are set before the first that is not."""
    return count_low_zeros(~bits)
