/* What differs between compilers and systems: OpenMP, CPU features and huge pages. */
#include <stdint.h>
#include <stdlib.h>
#include <strings.h>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#define HAS_OPENMP 1
#else
#define HAS_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
#endif

/* LLVM's runtime counts the CPUs only once. But if threads are bound, the caller's mask has shrunk. */
static inline int count_usable_cpus(void) {
#if defined(_OPENMP) && defined(CPU_COUNT)
    cpu_set_t mask;
    if (omp_get_proc_bind() == omp_proc_bind_false && !sched_getaffinity(0, sizeof mask, &mask))
        return CPU_COUNT(&mask);
#endif
    return omp_get_num_procs();
}

/* A child forked while the runtime holds idle threads would wait for them forever. libgomp can end
   them beforehand. LLVM's runtime starts afresh in the child, unless told not to, as joblib does. */
#if defined(_LIBGOMP_OMP_LOCK_DEFINED) && __GNUC__ >= 9
#define release_idle_threads() omp_pause_resource_all(omp_pause_soft)
#define threads_survive_fork() 1
#else
#define release_idle_threads() 0
static inline int threads_survive_fork(void) {
    const char *restarts = getenv("KMP_INIT_AT_FORK");
    return !restarts || strcasecmp(restarts, "true") == 0;
}
#endif

#ifdef _OPENMP
/* OpenMP keeps the threads of a caller's last team for its next one, but not across a fork. */
static _Thread_local int last_team = 1;
static int can_use_threads = 1;
static void before_fork(void) { last_team = 1; }
static void in_child(void) { can_use_threads = threads_survive_fork(); }
static void watch_forks(void) { pthread_atfork(before_fork, NULL, in_child); }

/* Each thread starts the next, until none is missing or the system refuses. */
static void *start_chain(void *missing) {
    pthread_t next;
    pthread_attr_t roomy; /* glibc reuses these stacks, but LLVM asks for more than the default */
    size_t size;
    pthread_attr_init(&roomy);
    pthread_attr_getstacksize(&roomy, &size);
    pthread_attr_setstacksize(&roomy, size + (64 << 10));
    if (--*(int *)missing > 0 && pthread_create(&next, &roomy, start_chain, missing) == 0)
        pthread_join(next, NULL);
    pthread_attr_destroy(&roomy);
    return NULL;
}

/* How large a team can start now. OpenMP ends the process if a thread fails to, so try it first. */
static inline int startable_team(int wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int missing = wanted - last_team + 1;
    pthread_once(&once, watch_forks);
    if (!can_use_threads)
        return 1;
    if (wanted > last_team) {
        start_chain(&missing);
        wanted -= missing;
    }
    return last_team = wanted;
}
#else
#define startable_team(wanted) 1
#endif

#ifdef KSGMI_DISPATCH
#define CPU_HAS(feature) __builtin_cpu_supports(feature)
#else
#define CPU_HAS(feature) 0
#endif
#define cpu_runs_avx2() (CPU_HAS("avx2") && CPU_HAS("bmi") && CPU_HAS("bmi2") && CPU_HAS("popcnt"))
#define cpu_runs_avx512() \
    (cpu_runs_avx2() && CPU_HAS("avx512f") && CPU_HAS("avx512dq") && CPU_HAS("avx512bw") && \
     CPU_HAS("avx512vl"))

#ifdef __linux__
#include <sys/mman.h>
#define prefer_huge_pages(start, size) \
    madvise((void *)((uintptr_t)(start) & ~(uintptr_t)4095), size, MADV_HUGEPAGE)
#else
#define prefer_huge_pages(start, size) 0
#endif

/* Under a sanitizer every array is allocated by itself, so that overruns show. */
#ifndef KSGMI_SANITIZE
#define KSGMI_SANITIZE 0
#endif
