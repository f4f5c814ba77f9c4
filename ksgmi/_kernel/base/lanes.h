/* Vector primitives: one register of doubles or 32-bit integers, as wide as the target allows. */
#include <stdint.h>

#if defined(__AVX512F__)
#define LANE_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#define LANE_BYTES 32
#define X86(name) _mm256_##name
#elif defined(__SSE2__)
#define LANE_BYTES 16
#define X86(name) _mm_##name
#else
#define LANE_BYTES 16
#endif
#ifdef X86
#include <immintrin.h>
#elif defined(__aarch64__)
#define NEON
#include <arm_neon.h>
#endif

#define N_REALS (LANE_BYTES / 8)
#define N_INTS (LANE_BYTES / 4)

/* Either type may be read from any address that suits its elements. */
typedef double Reals __attribute__((vector_size(LANE_BYTES), aligned(8), may_alias));
typedef int32_t Ints __attribute__((vector_size(LANE_BYTES), aligned(4), may_alias));
typedef long long Bits __attribute__((vector_size(LANE_BYTES)));

#define lanes_add(a, b) ((a) + (b))
#define lanes_subtract(a, b) ((a) - (b))
#define lanes_multiply(a, b) ((a) * (b))
#define ints_and(a, b) ((a) & (b))
#define ints_xor(a, b) ((a) ^ (b))
#define reals_of(value) ((double)(value) - (Reals){0})
#define ints_of(value) ((int32_t)(value) - (Ints){0})

/* `yes` in each lane where a <= b, and `no` elsewhere. The generic form crashes gcc 12 at -O1 on
   doubles, so x86 compares those through its own functions. */
#define lanes_blend(mask, yes, no) \
    ((__typeof__(yes))(((Bits)(mask) & (Bits)(yes)) | (~(Bits)(mask) & (Bits)(no))))
#define lanes_pick(a, b, yes, no) lanes_blend((a) <= (b), yes, no)
#if LANE_BYTES == 64
#define reals_pick(a, b, yes, no) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LE_OQ), no, yes)
#elif LANE_BYTES == 32
#define reals_pick(a, b, yes, no) lanes_blend(_mm256_cmp_pd(a, b, _CMP_LE_OQ), yes, no)
#elif defined(X86)
#define reals_pick(a, b, yes, no) lanes_blend(_mm_cmple_pd(a, b), yes, no)
#else
#define reals_pick lanes_pick
#endif

#ifdef NEON
#define reals_abs vabsq_f64
#else
#define reals_abs(a) ((Reals)((Bits)(a) & INT64_MAX))
#endif

#ifdef X86
#define reals_min X86(min_pd)
#define reals_max X86(max_pd)
#elif defined(NEON)
#define reals_min vminq_f64
#define reals_max vmaxq_f64
#else
#define reals_min(a, b) lanes_pick(a, b, a, b)
#define reals_max(a, b) lanes_pick(a, b, b, a)
#endif

#if LANE_BYTES > 16
#define ints_min(a, b) ((Ints)X86(min_epi32)((Bits)(a), (Bits)(b)))
#define ints_max(a, b) ((Ints)X86(max_epi32)((Bits)(a), (Bits)(b)))
#define ints_abs(a) ((Ints)X86(abs_epi32)((Bits)(a)))
#elif defined(NEON)
#define ints_min vminq_s32
#define ints_max vmaxq_s32
#define ints_abs vabsq_s32
#else
#define ints_min(a, b) lanes_pick(a, b, a, b)
#define ints_max(a, b) lanes_pick(a, b, b, a)
#define ints_abs(a) (((a) ^ ((a) >> 31)) - ((a) >> 31))
#endif

/* One bit for each lane where a <= b. */
#if LANE_BYTES == 64
/* gcc 12 may spill a widened mask as 16 bits and reload 32, unless it is first held as it is. */
#define widen_mask(mask) ({ __auto_type held = (mask); __asm__("" : "+k"(held)); (unsigned)held; })
#define reals_at_most(a, b) widen_mask(_mm512_cmp_pd_mask(a, b, _CMP_LE_OQ))
#define ints_at_most(a, b) widen_mask(_mm512_cmple_epi32_mask((Bits)(a), (Bits)(b)))
#elif defined(X86)
typedef float Floats __attribute__((vector_size(LANE_BYTES)));
#define reals_at_most(a, b) X86(movemask_pd)((Reals)((a) <= (b)))
#define ints_at_most(a, b) X86(movemask_ps)((Floats)((a) <= (b)))
#elif defined(NEON)
#define reals_at_most(a, b) ((unsigned)vaddvq_u64(vcleq_f64(a, b) & (uint64x2_t){1, 2}))
#define ints_at_most(a, b) vaddvq_u32(vcleq_s32(a, b) & (uint32x4_t){1, 2, 4, 8})
#else
#define LANE_BIT(a, b, lane) (((a)[lane] <= (b)[lane]) << (lane))
#define reals_at_most(a, b) (LANE_BIT(a, b, 0) | LANE_BIT(a, b, 1))
#define ints_at_most(a, b) (reals_at_most(a, b) | LANE_BIT(a, b, 2) | LANE_BIT(a, b, 3))
#endif

/* max(|a|, |b|), and the same for an `a` that is not negative. */
#if LANE_BYTES == 64
#define reals_max_abs(a, b) _mm512_range_pd(a, b, 11)
#define reals_widen reals_max_abs
#else
#define reals_max_abs(a, b) reals_max(reals_abs(a), reals_abs(b))
#define reals_widen(a, b) reals_max(a, reals_abs(b))
#endif
