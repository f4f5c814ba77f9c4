# Memory handed out by moving a pointer through a few large blocks, and released all at once.
#
# Uses: platform.

cdef enum:
    CACHE_LINE = 64
    # Blocks of 128 KiB to 8 MiB, in steps of four, are kept for the next call: touching fresh
    # pages can cost as much as the estimate. That is 43 MiB at the most.
    SMALLEST_BLOCK = 128 << 10
    N_BLOCK_SIZES = 4
    LARGEST_SPARE = SMALLEST_BLOCK << 2 * (N_BLOCK_SIZES - 1)
    SPARES_PER_SIZE = 4

cdef void* spare_blocks[N_BLOCK_SIZES][SPARES_PER_SIZE]


cdef struct Block:
    Block* next
    size_t size


cdef struct Mark:
    # Assigning an earlier mark to `Arena.top` releases everything allocated since.
    Block* block
    size_t used


cdef struct Arena:
    Block* first
    Mark top
    Status* status


cdef void* allocate(Arena* arena, size_t count, size_t item_size) noexcept nogil:
    """Return aligned memory for `count` items, or NULL with the status set. O(1).

    Callers check `failed` once, after several calls.
    """
    cdef size_t size = count * item_size
    if not KSGMI_SANITIZE:
        size = (size + CACHE_LINE - 1) & ~<size_t>(CACHE_LINE - 1)
    if KSGMI_SANITIZE or not arena.top.block or arena.top.used + size > arena.top.block.size:
        if not open_block(arena, size):
            arena.status[0] = OUT_OF_MEMORY
            return NULL
    cdef uintptr_t start = <uintptr_t>(arena.top.block + 1)
    if not KSGMI_SANITIZE:
        start = (start + CACHE_LINE - 1) & ~<uintptr_t>(CACHE_LINE - 1)
    start += arena.top.used
    arena.top.used += size
    return <void*>start


cdef bint open_block(Arena* arena, size_t size) noexcept nogil:
    cdef Block* current = arena.top.block
    cdef Block** link = &current.next if current else &arena.first
    if not link[0] or link[0].size < size or KSGMI_SANITIZE:
        free_blocks(link[0])
        if current and not KSGMI_SANITIZE:
            size = max(size, min(current.size + 1, <size_t>LARGEST_SPARE))
        link[0] = new_block(size)
        if not link[0]:
            return False
    arena.top = Mark(link[0], 0)
    return True


cdef inline int size_class(size_t size) noexcept nogil:
    """Which of the spare blocks are large enough, or -1."""
    cdef int step
    if not KSGMI_SANITIZE:
        for step in range(N_BLOCK_SIZES):
            if size <= <size_t>SMALLEST_BLOCK << 2 * step:
                return step
    return -1


cdef Block* new_block(size_t size) noexcept nogil:
    cdef int step = size_class(size), slot
    cdef Block* block = NULL
    if step >= 0:
        size = SMALLEST_BLOCK << 2 * step
        for slot in range(SPARES_PER_SIZE):
            if not block:
                block = <Block*>swap_atomically(&spare_blocks[step][slot], NULL)
    if not block:
        block = <Block*>malloc(sizeof(Block) + size + (0 if KSGMI_SANITIZE else CACHE_LINE))
        if block and size >= LARGEST_SPARE:
            prefer_huge_pages(block, size)
    if block:
        block[0] = Block(NULL, size)
    return block


cdef void free_blocks(Block* block) noexcept nogil:
    """Free a list of blocks, or keep some as spares for later calls. O(blocks)."""
    cdef Block* following
    cdef int step, slot
    while block:
        following, step = block.next, size_class(block.size)
        if step >= 0:
            for slot in range(SPARES_PER_SIZE):
                if block:
                    block = <Block*>swap_atomically(&spare_blocks[step][slot], block)
        free(block)
        block = following


cdef Block* detach_blocks(Arena* arena, Block* owned) noexcept nogil:
    """Empty the arena into a list that the caller frees, and return the list. O(blocks)."""
    cdef Block* block
    while arena.first:
        block, arena.first = arena.first, arena.first.next
        block.next, owned = owned, block
    arena.top = Mark(NULL, 0)
    return owned


cdef inline int32_t* new_ints(Arena* arena, Py_ssize_t count) noexcept nogil:
    """`allocate` for 32-bit integers."""
    return <int32_t*>allocate(arena, count, sizeof(int32_t))


cdef inline double* new_reals(Arena* arena, Py_ssize_t count) noexcept nogil:
    """`allocate` for doubles."""
    return <double*>allocate(arena, count, sizeof(double))


cdef inline bint failed(const Arena* arena) noexcept nogil:
    """Whether any thread of this call has run out of memory or been interrupted."""
    return arena.status[0] != RUNNING
