// Stands between the program and its allocator.
#include <sched.h>
#include <sys/mman.h>

#include <map>
#include <memory_resource>
#include <mutex>
#include <new>

#include "accesses.h"
#include "shadow.h"

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for its allocator
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void __libc_free(void*);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace lab {
namespace {

// The table of blocks lies apart from the heap, where the program's overruns cannot reach it.
class Pages : public std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override { return fresh_memory(bytes); }
    void do_deallocate(void* pages, std::size_t bytes, std::size_t /*alignment*/) override { munmap(pages, bytes); }
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

// A mutex would count as a host function's signal to other threads.
class SpinLock {
    std::atomic_flag is_held = ATOMIC_FLAG_INIT;

  public:
    void lock() {
        while (is_held.test_and_set(std::memory_order_acquire)) sched_yield();
    }
    void unlock() { is_held.clear(std::memory_order_release); }
};

// The size of each live block, so that a copy past the end of one can be named.
struct Heap {
    SpinLock lock;
    Pages pages;
    std::pmr::unsynchronized_pool_resource pool{&pages};
    std::pmr::map<Word, Word> sizes{&pool};
};

// It is never destroyed, since `free` is called to the very end.
Heap& heap() {
    alignas(Heap) static char storage[sizeof(Heap)];
    static Heap* const instance = new (storage) Heap;
    return *instance;
}

void* remember(void* block, std::size_t bytes) {
    if (block == nullptr) return nullptr;
    // It may lie where junk lay.
    note_written(reinterpret_cast<Word>(block), bytes);
    const std::lock_guard<SpinLock> held(heap().lock);
    heap().sizes[reinterpret_cast<Word>(block)] = bytes;
    return block;
}

void* forget(void* block) {
    check_last_store();
    const std::lock_guard<SpinLock> held(heap().lock);
    heap().sizes.erase(reinterpret_cast<Word>(block));
    return block;
}

}  // namespace

HeapBlock heap_block_at(Word address) {
    const std::lock_guard<SpinLock> held(heap().lock);
    auto block = heap().sizes.upper_bound(address);
    if (block == heap().sizes.begin()) return {};
    --block;
    return address - block->first < block->second ? HeapBlock{block->first, block->second} : HeapBlock{};
}

}  // namespace lab

// They are weak, so that a program may bring its own.
extern "C" {

[[gnu::weak]] void* malloc(std::size_t bytes) noexcept { return lab::remember(__libc_malloc(bytes), bytes); }

[[gnu::weak]] void* calloc(std::size_t count, std::size_t each) noexcept {
    return lab::remember(__libc_calloc(count, each), count * each);
}

[[gnu::weak]] void* realloc(void* block, std::size_t bytes) noexcept {
    return lab::remember(__libc_realloc(lab::forget(block), bytes), bytes);
}

[[gnu::weak]] void free(void* block) noexcept { __libc_free(lab::forget(block)); }
}
