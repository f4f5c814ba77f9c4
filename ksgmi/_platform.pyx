# cython: language_level=3, freethreading_compatible=True
"""What this machine and the OpenMP runtime offer. Compiled for the baseline, to load anywhere."""

cdef extern from "platform.h" nogil:
    bint HAS_OPENMP
    const char* COMPILER "KSGMI_COMPILER"
    const char* VERSION "KSGMI_VERSION"
    bint cpu_runs_avx2()
    bint cpu_runs_avx512()
    int omp_get_max_threads()
    int count_usable_cpus()
    void release_idle_threads()

cdef extern from *:
    """
    #ifdef _WIN32
    #include <windows.h>
    static uint64_t count_memory(void) {
        MEMORYSTATUSEX status = {.dwLength = sizeof status};
        GlobalMemoryStatusEx(&status);
        return status.ullTotalPhys;
    }
    #else
    #include <unistd.h>
    #define count_memory() ((uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))
    #endif
    """
    unsigned long long count_memory()

has_openmp = HAS_OPENMP
compiler = COMPILER.decode()
version = VERSION.decode()

# LLVM's runtime starts on first use, and would end the process if memory were short by then.
omp_get_max_threads()


def runnable_variants():
    """The compiled kernels that this CPU can run, slowest first."""
    return ("baseline",) + ("avx2",) * cpu_runs_avx2() + ("avx512",) * cpu_runs_avx512()


def usable_cpus():
    """How many CPUs this process may run on."""
    return count_usable_cpus()


def physical_memory():
    """The machine's memory in bytes."""
    return count_memory()


def openmp_limit():
    """The limit that OMP_NUM_THREADS or threadpoolctl has set."""
    return omp_get_max_threads()


def release_threads():
    """End OpenMP's idle threads, which a forked child would wait for in vain."""
    release_idle_threads()
