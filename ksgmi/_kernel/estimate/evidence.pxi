# How k="auto" combines views: estimates that can miss dependence, but not invent it.
#
# A view's evidence is its p-value, divided by its weight and put on the scale of a chi-squared of
# one degree. Weak evidence counts for the information of a correlation that is as significant, so
# that among weak scores the higher is the more significant. Strong evidence earns the view's own
# estimate, as far as that exceeds the score so far by more than its noise.
#
# Uses: nothing.

cdef enum:
    # The evidence over which an estimate comes to be believed: p from 0.0005 to 0.00001.
    DOUBTED = 12
    BELIEVED = 20

# Minus the logs of the weights. The monotone view has weight 1.
cdef double SMOOTH_PENALTY = 0.7
cdef double FINE_PENALTY = 1.5


cdef struct Combined:
    double n  # independent rows
    double nats, evidence


cdef inline double ramp(double value, double low, double high) noexcept nogil:
    return min(max((value - low) / (high - low), 0.0), 1.0)


cdef inline double blend_in(double score, double estimate, double noise) noexcept nogil:
    """Move a score to a higher estimate, as that leads by one to three times its noise.

    The plain maximum of noisy estimates would be too high, and a threshold would make it jump.
    """
    if not estimate > score:
        return score
    return score + (estimate - score) * ramp(estimate - score, noise, 3 * noise)


cdef inline double evidence_of(double minus_log_p) noexcept nogil:
    return 2 * minus_log_p - log1p(M_PI * minus_log_p) if minus_log_p > 0 else 0


cdef inline void take_view(
    Combined* combined, double evidence, double nats, double noise
) noexcept nogil:
    cdef double score = max(combined.nats, min((evidence - 1) / (2 * combined.n), nats))
    combined.evidence = max(combined.evidence, evidence)
    combined.nats = score + (blend_in(score, nats, noise) - score) * ramp(
        evidence, DOUBTED, BELIEVED
    )


cdef inline Combined monotone_view(double n, double chi_squared, double r_squared) noexcept nogil:
    """Start from a correlation of normal scores, whose Gaussian information is a lower bound."""
    return Combined(n, -log1p(-min(r_squared, 1 - 1e-9)) / 2 - 0.5 / n, chi_squared)


cdef inline void add_view(
    Combined* combined, double chi_squared, double degrees, double nats, double penalty
) noexcept nogil:
    """Take in an estimate whose statistic is chi-squared under independence."""
    cdef double excess = chi_squared - degrees
    if excess <= 0 or excess * excess < degrees:
        return
    if nats <= combined.nats and excess + 1 <= combined.evidence:  # it can raise neither
        return
    # The leading term of the tail's continued fraction, with Stirling's formula.
    cdef double minus_log_p = (
        (excess - degrees * log(chi_squared / degrees)) / 2
        + log((excess + 2) * sqrt(M_PI / degrees))
    )
    take_view(combined, evidence_of(minus_log_p - penalty), nats, sqrt(degrees / 2) / combined.n)


cdef inline void add_fine_view(Combined* combined, double nats, double noise) noexcept nogil:
    """Take in a nearest-neighbour estimate with this standard deviation."""
    cdef double z = nats / noise
    if z > 0:
        take_view(combined, evidence_of(z * z / 2 + log1p(2.5 * z) - FINE_PENALTY), nats, noise)
