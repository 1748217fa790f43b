#include "shadow.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

std::atomic<bool> lab_is_watching;

namespace lab {
namespace {

constexpr Byte FLAWS = JUNK | SPOILS | FIELD | NON_FINITE;
// Changes are looked for by the word, since a single byte often keeps its value by chance.
constexpr Word WORD_BYTES = 4;

template <typename T>
T* made(std::atomic<T*>& slot, Word count) {
    T* known = slot.load();
    if (known != nullptr) return known;
    void* fresh = fresh_memory(count * sizeof(T));
    if (slot.compare_exchange_strong(known, static_cast<T*>(fresh))) return static_cast<T*>(fresh);
    munmap(fresh, count * sizeof(T));
    return known;
}

const Byte* bytes_at(Word address) { return reinterpret_cast<const Byte*>(address); }

// Whether a byte of the word at `start` has these flags, and no longer the value that it got them with.
bool has_changed(const Page& page, Word start, Byte flags) {
    for (Word at = start; at < start + WORD_BYTES; at++) {
        const Word index = at % PAGE_BYTES;
        if ((page.flags[index] & flags) != 0 && page.values[index] != *bytes_at(at)) return true;
    }
    return false;
}

// Joins bytes that come in order into runs.
class Runs {
    void (*report)(Word, Word);
    Word first = 0;
    Word end = 0;

  public:
    explicit Runs(void (*report)(Word, Word)) : report(report) {}

    void add(Word start, Word count) {
        if (start != end) {
            finish();
            first = start;
        }
        end = start + count;
    }

    void finish() {
        if (first != end) report(first, end - first);
    }
};

void find_changes(Page& page, Word start, Word count, Runs& runs) {
    Byte* const values = page.values + start % PAGE_BYTES;
    Byte* const flags = page.flags + start % PAGE_BYTES;
    // The program may have freed memory that it registered.
    unsigned char is_resident = 0;
    const Word system_page = start - start % static_cast<Word>(getpagesize());
    if (mincore(reinterpret_cast<void*>(system_page), 1, &is_resident) != 0) return;
    const bool differs = std::memcmp(values, bytes_at(start), count) != 0;
    if (!differs && !page.has_seen) return;
    for (Word at = 0; differs && at < count; at++) {
        if ((flags[at] & SEEN) != 0 || values[at] == *bytes_at(start + at)) continue;
        const Word word = (start + at) / WORD_BYTES * WORD_BYTES;
        const Word first = std::max(word, start);
        const Word bytes = std::min(word + WORD_BYTES, start + count) - first;
        note_written(first, bytes);
        runs.add(first, bytes);
    }
    for (Word at = 0; at < count; at++) flags[at] &= ~SEEN;
    page.has_seen = has_any(&page, 0, PAGE_BYTES, SEEN);
    if (differs) std::memcpy(values, bytes_at(start), count);
}

}  // namespace

void* fresh_memory(Word bytes) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) __builtin_trap();
    return memory;
}

Page& watched_page_at(Word address) {
    if (!lab_is_watching) lab_is_watching = true;
    const Word number = address / PAGE_BYTES;
    return *made(made(tables[number / TABLE_PAGES % TABLES], TABLE_PAGES)[number % TABLE_PAGES], 1);
}

Byte flaws_at(Word address) {
    const Page* page = page_at(address);
    const Byte flaws = page == nullptr ? 0 : page->flags[address % PAGE_BYTES] & FLAWS;
    const Word word = address / WORD_BYTES * WORD_BYTES;
    if (flaws == 0 || has_changed(*page, word, FLAWS)) return 0;
    // Among a million numbers that `scanf` has read, one may equal the junk that it replaced.
    const bool is_inside = word % PAGE_BYTES != 0 && (word + WORD_BYTES) % PAGE_BYTES != 0;
    const bool is_chance =
        is_inside && has_changed(*page, word - WORD_BYTES, JUNK) && has_changed(*page, word + WORD_BYTES, JUNK);
    return is_chance ? 0 : flaws;
}

void note_read(Word address, Word bytes) {
    for_each_part(address, bytes, [](Word start, Word count) {
        Page* page = page_at(start);
        if (page == nullptr) return;
        Byte* const flags = page->flags + start % PAGE_BYTES;
        if (!has_any(page, start, count, AWAITED)) return;
        for (Word at = 0; at < count; at++) flags[at] ^= (flags[at] & AWAITED) != 0 ? AWAITED | READ : 0;
    });
}

void note_written(Word address, Word bytes) {
    for_each_part(address, bytes, [](Word start, Word count) {
        Page* page = page_at(start);
        if (page == nullptr) return;
        page->is_written = page->has_seen = true;
        Byte* const flags = page->flags + start % PAGE_BYTES;
        for (Word at = 0; at < count; at++) flags[at] = (flags[at] & READ) | WRITTEN | SEEN;
    });
}

void survey(Survey which, Word address, Word bytes, void (*report)(Word, Word)) {
    const Byte flag = which == Survey::Written ? WRITTEN : which == Survey::Junk ? JUNK : READ;
    Runs runs(report);
    for_each_part(address, bytes, [&](Word start, Word count) {
        Page* page = page_at(start);
        if (page == nullptr) return;
        if (which == Survey::Changed) return find_changes(*page, start, count, runs);
        if (which == Survey::Written) {
            if (!page->is_written) return;
            // The rest of a page may be another array's.
            page->is_written = count < PAGE_BYTES;
        }
        if (!has_any(page, start, count, flag)) return;
        for (Word at = start; at < start + count; at++) {
            Byte& flags = page->flags[at % PAGE_BYTES];
            if ((flags & flag) == 0 || (which == Survey::Junk && flaws_at(at) == 0)) continue;
            if (which == Survey::Written) flags ^= WRITTEN;
            runs.add(at, 1);
        }
    });
    runs.finish();
}

void unwatch(Word address, Word bytes) {
    for_each_part(address, bytes, [](Word start, Word /*count*/) {
        Page* page = page_at(start);
        if (page == nullptr) return;
        const Word number = start / PAGE_BYTES;
        tables[number / TABLE_PAGES % TABLES].load()[number % TABLE_PAGES] = nullptr;
        munmap(page, sizeof *page);
    });
}

}  // namespace lab
