# Memory handed out by moving a pointer through a few large blocks, and released all at once.

cdef enum:
    CACHE_LINE = 64
    HUGE_BLOCK = 4 << 20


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
    size_t block_size
    Status* status


cdef void* allocate(Arena* arena, size_t count, size_t item_size) noexcept nogil:
    """Return aligned memory, or set the status. Callers check that once, after several calls."""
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
    cdef Block** link = &arena.top.block.next if arena.top.block else &arena.first
    if not link[0] or link[0].size < size or KSGMI_SANITIZE:
        free_blocks(link[0])
        if not KSGMI_SANITIZE:
            size = max(size, arena.block_size)
        link[0] = <Block*>malloc(sizeof(Block) + size + (0 if KSGMI_SANITIZE else CACHE_LINE))
        if not link[0]:
            return False
        if size >= HUGE_BLOCK:
            prefer_huge_pages(link[0], size)
        link[0][0] = Block(NULL, size)
    arena.top = Mark(link[0], 0)
    return True


cdef void free_blocks(Block* block) noexcept nogil:
    cdef Block* following
    while block:
        following = block.next
        free(block)
        block = following


cdef Block* hand_over(Arena* arena, Block* owned) noexcept nogil:
    """Empty the arena into a list of blocks that the caller frees, and return the longer list."""
    cdef Block* block
    while arena.first:
        block, arena.first = arena.first, arena.first.next
        block.next, owned = owned, block
    arena.top = Mark(NULL, 0)
    return owned


cdef inline int32_t* new_ints(Arena* arena, Py_ssize_t count) noexcept nogil:
    return <int32_t*>allocate(arena, count, sizeof(int32_t))


cdef inline double* new_reals(Arena* arena, Py_ssize_t count) noexcept nogil:
    return <double*>allocate(arena, count, sizeof(double))


cdef inline bint failed(const Arena* arena) noexcept nogil:
    """Whether any thread of this call has run out of memory or been interrupted."""
    return arena.status[0] != RUNNING
