/* What differs between compilers and systems: OpenMP, sleep, CPU features and huge pages. */
#include <stdint.h>
#include <stdlib.h>

#ifdef _WIN32
/* Not from windows.h, whose macros take common names such as `near` and `FAR`. */
__declspec(dllimport) void __stdcall Sleep(unsigned long milliseconds);
#define sleep_a_millisecond() Sleep(1)
#else
#include <time.h>
#define sleep_a_millisecond() nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL)
#endif

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#else
#define HAS_OPENMP 0
#define omp_get_wtime() 0.0
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
#endif

/* Until this `omp_get_wtime`, short loops keep to one thread. */
static volatile double serial_until;

#if HAS_OPENMP && !defined(_WIN32)
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <strings.h>

/* A child forked while the runtime holds idle threads would wait for them forever. libgomp can end
   them beforehand, since GCC 9. LLVM's runtime starts afresh in the child, unless told not to, as
   joblib does. Any other child keeps to one thread. */
static int (*pause_libgomp)(int kind);
static int runtime_is_llvm, can_use_threads = 1;

/* OpenMP keeps the threads of a caller's last team for its next one, but not across a fork. */
static _Thread_local int last_team = 1;

static inline void release_idle_threads(void) {
    if (pause_libgomp)
        pause_libgomp(/* omp_pause_soft */ 1);
}

static void before_fork(void) { last_team = 1, serial_until = 0; }

static void in_child(void) {
    const char *restarts = getenv("KMP_INIT_AT_FORK");
    int restarted = runtime_is_llvm && (!restarts || strcasecmp(restarts, "true") == 0);
    can_use_threads = pause_libgomp || restarted;
}

/* The runtime that serves this module is whichever another package loaded first, and may be older
   than the one it was built with. It may also hold idle threads before this module starts any. */
__attribute__((constructor)) static void watch_forks(void) {
    Dl_info library;
    if (dladdr((void *)omp_get_max_threads, &library)) {
        void *runtime = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        runtime_is_llvm = dlsym(runtime, "__kmpc_fork_call") != NULL;
        if (!runtime_is_llvm)
            pause_libgomp = (int (*)(int))dlsym(runtime, "omp_pause_resource_all");
    }
    pthread_atfork(before_fork, NULL, in_child);
}

static inline double thread_cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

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
    int missing = wanted - last_team + 1;
    if (!can_use_threads)
        return 1;
    if (wanted > last_team) {
        start_chain(&missing);
        wanted -= missing;
    }
    return last_team = wanted;
}
#else
#define release_idle_threads() ((void)0)
#define thread_cpu_seconds() omp_get_wtime()
#define startable_team(wanted) (HAS_OPENMP ? (wanted) : 1)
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
