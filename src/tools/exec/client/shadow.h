// What `lab` has said of each byte that it watches, kept in pages beside the program's memory.
#ifndef LAB_SHADOW_H
#define LAB_SHADOW_H

#include <algorithm>
#include <atomic>

#include "channel.h"

// Whether there is any page. Until then `hook_calls.h` leaves out most calls.
extern "C" std::atomic<bool> lab_is_watching;

namespace lab {

using Byte = std::uint8_t;

// `program.rs` has the first five with their meanings. A byte is AWAITED until it is READ or written.
// A write to it has been SEEN since its value was last compared.
enum Flag : Byte {
    JUNK = 1,
    SPOILS = 2,
    NON_FINITE = 4,
    WRITTEN = 8,
    FIELD = 16,
    AWAITED = 32,
    READ = 64,
    SEEN = 128,
};
enum Hazard : Byte { ON_STORE = 1, ON_LOAD = 2 };
enum class Survey : Word { Written, Junk, Read, Changed };

enum class Hazards : Byte { None, Unknown, Listed };

constexpr Word PAGE_BYTES = 1 << 16;
constexpr Word TABLE_PAGES = 1 << 12;
constexpr Word TABLES = 1 << 20;

struct Page {
    Byte flags[PAGE_BYTES];
    // What the bytes held when they got their flags. Code with no hooks may have changed them since.
    Byte values[PAGE_BYTES];
    Byte hazards[PAGE_BYTES];
    std::atomic<Hazards> knowledge;
    bool is_written;
    bool has_seen;
};

inline std::atomic<std::atomic<Page*>*> tables[TABLES];

// It comes from the system, cleared, and out of reach of the program's overruns.
void* fresh_memory(Word bytes);

// Null for most addresses, which nobody watches.
inline Page* page_at(Word address) {
    const Word number = address / PAGE_BYTES;
    const auto* table = tables[number / TABLE_PAGES % TABLES].load(std::memory_order_acquire);
    return table == nullptr ? nullptr : table[number % TABLE_PAGES].load(std::memory_order_acquire);
}

Page& watched_page_at(Word address);

// Calls `visit(start, count)` for each part of a range that lies in one page.
template <typename Visit>
void for_each_part(Word address, Word bytes, Visit visit) {
    while (bytes > 0) {
        const Word count = std::min(bytes, PAGE_BYTES - address % PAGE_BYTES);
        visit(address, count);
        address += count;
        bytes -= count;
    }
}

// Whether any byte of a part of a page has one of these flags. It is quick, and most have none.
inline bool has_any(const Page* page, Word start, Word count, Byte wanted) {
    Byte all = 0;
    for (Word at = 0; page != nullptr && at < count; at++) all |= page->flags[start % PAGE_BYTES + at];
    return (all & wanted) != 0;
}

// The byte's flags that say what is wrong with it, unless it has been overwritten.
Byte flaws_at(Word address);

void note_read(Word address, Word bytes);
void note_written(Word address, Word bytes);

// Calls `report(start, bytes)` for each run of the bytes that the survey asks for.
void survey(Survey which, Word address, Word bytes, void (*report)(Word, Word));

// Lets go of the pages of a range that is unmapped.
void unwatch(Word address, Word bytes);

}  // namespace lab

#endif
