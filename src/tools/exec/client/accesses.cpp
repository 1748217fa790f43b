// Host code is compiled as for ThreadSanitizer, so it calls a hook before each access to memory that
// another function could reach. These are the hooks. `lab` hears only of an access to a byte that it
// has flagged, and only once from each site.
//
// A hook cannot see what becomes of a loaded value. So a load of junk is held for a few accesses: if
// one of them stores the same bits, the junk was copied and its flags go with it. Otherwise it was used,
// or, if it is only a field of a struct that went into a variable, it is lost to sight.
//
// ThreadSanitizer has no hook for a struct that is passed by value, as in `__half2float(*sum)`. So
// AddressSanitizer's hooks announce loads as well, and one that no other hook claims is such a load.
#include "accesses.h"

#include <sys/mman.h>

#include <cmath>
#include <utility>

#include "shadow.h"

namespace lab {
namespace {

// The widest value that passes through registers.
constexpr Word MAX_HELD_BYTES = 16;
constexpr Word HALF_BYTES = 2;
constexpr int MAX_HELD = 8;
// In accesses. A `push_back` makes about half as many between its load and its store.
constexpr int PATIENCE = 16;

struct HeldLoad {
    Word site;
    Word bytes;
    int patience;
    Fate unless_stored;
    Byte value[MAX_HELD_BYTES];
    Byte flaws[MAX_HELD_BYTES];
};

// The first load from a site that has been announced. The next hooks show whether it is claimed.
struct Announcement {
    Word site;
    Word address;
    Word bytes;
    bool may_race;
    Stack stack;
};

struct Recent {
    int held_count;
    // The last access, if it was a store. Otherwise it has no bytes.
    Word stored;
    Word stored_bytes;
    // It has no bytes once it is claimed or settled.
    Announcement announced;
    HeldLoad held[MAX_HELD];
};

thread_local Recent recent;

struct Run {
    Word start;
    Word end;
    bool is_store;
};

// One more than `lab` keeps, so that it knows when there were too many.
constexpr int MAX_RUNS = 65;

// What the host function that is running has done.
struct {
    bool has_signalled;
    int run_count;
    Run runs[MAX_RUNS];
} function;

void add_to_function(Word start, Word count, bool is_store) {
    Run* const end = function.runs + function.run_count;
    const auto meets = [&](Run run) { return run.is_store == is_store && run.start <= start && start <= run.end; };
    if (Run* run = std::find_if(function.runs, end, meets); run != end) {
        run->end = std::max(run->end, start + count);
    } else if (function.run_count < MAX_RUNS) {
        function.runs[function.run_count++] = {start, start + count, is_store};
    }
}

// `Synchronising` is atomic or volatile.
enum class Access : Word { Plain, Synchronising };
enum class News : Word { Used, Copied, Saved, Lost, Loaded, NonFinite, RacingLoad, RacingStore, Claimed, Unclaimed };

// Where to note that this is known of a site.
std::atomic<Word>& slot_for(Word key) {
    constexpr Word SLOTS = 1 << 16;
    static std::atomic<Word> told[SLOTS];
    Word index = key % SLOTS;
    for (int tries = 0; tries < 8 && told[index] != 0 && told[index] != key; tries++) index = (index + 1) % SLOTS;
    return told[index];
}

Word key_of(Word site, News news) { return site * 16 + static_cast<Word>(news); }

bool is_told(Word site, News news) { return slot_for(key_of(site, news)) == key_of(site, news); }

bool is_new(Word site, News news) {
    if (is_told(site, news)) return false;
    slot_for(key_of(site, news)) = key_of(site, news);
    return true;
}

void tell_fate(Word site, Fate fate, Word to = 0) {
    if (is_new(site, static_cast<News>(fate))) request("hostHandlesJunk", {site, static_cast<Word>(fate), to});
}

// The first byte of a range that has this hazard, or 0.
Word find_hazard(Word address, Word bytes, Hazard hazard) {
    Word at = 0;
    for_each_part(address, bytes, [&](Word start, Word count) {
        Page* page = page_at(start);
        if (at != 0 || page == nullptr || page->knowledge == Hazards::None) return;
        if (page->knowledge == Hazards::Unknown) {
            hurry_host_functions();
            request("listHazards", {start - start % PAGE_BYTES, PAGE_BYTES});
        }
        const Byte* first = page->hazards + start % PAGE_BYTES;
        const Byte* found = std::find_if(first, first + count, [&](Byte own) { return (own & hazard) != 0; });
        if (page->knowledge != Hazards::None && found != first + count) at = start + static_cast<Word>(found - first);
    });
    return at;
}

void check_hazards(Word address, Word bytes, Word site, Hazard hazard, Access access) {
    if (is_in_host_function && access == Access::Plain) {
        for_each_part(address, bytes, [&](Word start, Word count) {
            if (page_at(start) != nullptr) add_to_function(start, count, hazard == ON_STORE);
        });
    }
    const Word at = find_hazard(address, bytes, hazard);
    const News news = hazard == ON_STORE ? News::RacingStore : News::RacingLoad;
    if (at == 0 || is_told(site, news)) return;
    if (request("hostMeetsHazard", {at, hazard == ON_STORE, static_cast<Word>(access)}) != 0) is_new(site, news);
}

struct Flaws {
    Byte any = 0;
    Word junk_bytes = 0;
    Word first_junk = 0;
};

// All that a read does, but for its hazards and what becomes of its junk.
Flaws read(Word address, Word bytes, Word site) {
    note_read(address, bytes);
    Flaws flaws;
    for_each_part(address, bytes, [&](Word start, Word count) {
        if (!has_any(page_at(start), start, count, JUNK | NON_FINITE)) return;
        for (Word at = start; at < start + count; at++) {
            const Byte own = flaws_at(at);
            if ((own & ~flaws.any & NON_FINITE) != 0 && is_new(site, News::NonFinite)) {
                request("hostReadsNonFinite", {at});
            }
            flaws.any |= own;
            if ((own & JUNK) != 0 && flaws.junk_bytes++ == 0) flaws.first_junk = at;
        }
    });
    return flaws;
}

bool is_spoilt(const Flaws& flaws, Word bytes) { return flaws.junk_bytes == bytes || (flaws.any & SPOILS) != 0; }

// Unwritten bytes beside written ones may be a struct's padding, unless `lab` knows them for a field.
bool matters(const Flaws& flaws, Word bytes) { return is_spoilt(flaws, bytes) || (flaws.any & FIELD) != 0; }

void tell_load(Word site, const Flaws& flaws) {
    if (is_new(site, News::Loaded)) request("hostLoadsJunk", {site, flaws.first_junk, flaws.junk_bytes});
}

void tell_junk(const Flaws& flaws, Word bytes, Word site, Fate fate) {
    if (!matters(flaws, bytes)) return;
    tell_load(site, flaws);
    tell_fate(site, fate);
}

void put_junk(Word to, const Byte* flaws, const Byte* values, Word bytes) {
    for (Word at = 0; at < bytes; at++) {
        if ((flaws[at] & JUNK) == 0) continue;
        Page& page = watched_page_at(to + at);
        page.flags[(to + at) % PAGE_BYTES] |= flaws[at];
        page.values[(to + at) % PAGE_BYTES] = values[at];
    }
}

void drop_held(int index) {
    recent.held_count--;
    for (; index < recent.held_count; index++) recent.held[index] = recent.held[index + 1];
}

void settle_oldest() {
    const HeldLoad load = recent.held[0];
    drop_held(0);
    tell_fate(load.site, load.unless_stored);
}

template <typename T>
T value_at(const void* bytes) {
    T value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

bool is_same(double one, double other) { return one == other || (std::isnan(one) && std::isnan(other)); }

// Whether a float has the value of these bits, as a half or as a bf16.
bool is_widened(float wide, std::uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    if (value_at<std::uint32_t>(&wide) == std::uint32_t{bits} << 16) return true;
    if (!std::isfinite(wide)) return exponent == 31;
    return std::abs(wide) == (exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25));
}

// A number that is stored in a type of another size has been copied too.
bool was_converted(const HeldLoad& load) {
    const auto* stored = reinterpret_cast<const void*>(recent.stored);
    if (load.bytes == HALF_BYTES && recent.stored_bytes == 4) {
        return is_widened(value_at<float>(stored), value_at<std::uint16_t>(load.value));
    }
    if (load.bytes == 4 && recent.stored_bytes == 8) {
        const auto integer = value_at<std::int32_t>(load.value);
        const auto wide = value_at<double>(stored);
        return value_at<std::int64_t>(stored) == integer || wide == integer ||
               is_same(wide, value_at<float>(load.value));
    }
    return load.bytes == 8 && recent.stored_bytes == 4 &&
           is_same(value_at<float>(stored), static_cast<float>(value_at<double>(load.value)));
}

bool was_stored(const HeldLoad& load) {
    if (load.bytes != recent.stored_bytes) return was_converted(load);
    Byte differences = 0;
    for (Word at = 0; at < load.bytes; at++) differences |= load.value[at] ^ reinterpret_cast<Byte*>(recent.stored)[at];
    return differences == 0;
}

// One store excuses one load: in `if (x[i] > best) best = x[i]`, the first is still a use.
void match_last_store() {
    for (int index = recent.held_count - 1; index >= 0; index--) {
        if (!was_stored(recent.held[index])) continue;
        HeldLoad load = recent.held[index];
        drop_held(index);
        const Word bytes = std::exchange(recent.stored_bytes, 0);
        if (bytes != load.bytes) std::fill_n(load.flaws, bytes, JUNK);
        put_junk(recent.stored, load.flaws, reinterpret_cast<const Byte*>(recent.stored), bytes);
        return tell_fate(load.site, Fate::Copied, recent.stored);
    }
}

void catch_up() {
    if (recent.held_count == 0) return;
    match_last_store();
    for (int index = 0; index < recent.held_count; index++) recent.held[index].patience--;
    while (recent.held_count > 0 && recent.held[0].patience <= 0) settle_oldest();
}

// The flags go by way of a buffer, since the two ranges may overlap.
void copy_junk(Word to, Word from, Word bytes, Word site, const Flaws& flaws) {
    auto* own = static_cast<Byte*>(fresh_memory(bytes));
    for (Word at = flaws.first_junk - from; at < bytes; at++) own[at] = flaws_at(from + at);
    tell_load(site, flaws);
    note_written(to, bytes);
    put_junk(to, own, reinterpret_cast<const Byte*>(from), bytes);
    munmap(own, bytes);
    tell_fate(site, Fate::Copied, to + (flaws.first_junk - from));
}

// A struct's assignment reports its store first and its load second, and then does both.
void follow_value(Word address, Word bytes, Word site) {
    const Flaws flaws = read(address, bytes, site);
    const bool follows_store = recent.stored_bytes == bytes;
    if (bytes > MAX_HELD_BYTES && follows_store && flaws.junk_bytes > 0) {
        copy_junk(recent.stored, address, bytes, site, flaws);
    } else if (matters(flaws, bytes)) {
        const Fate fate = is_spoilt(flaws, bytes) ? Fate::Used : Fate::Lost;
        tell_load(site, flaws);
        if (bytes > MAX_HELD_BYTES) return tell_fate(site, fate);
        if (recent.held_count == MAX_HELD) settle_oldest();
        HeldLoad& load = recent.held[recent.held_count++];
        load = {site, bytes, PATIENCE, fate, {}, {}};
        for (Word at = 0; at < bytes; at++) {
            load.value[at] = reinterpret_cast<const Byte*>(address)[at];
            load.flaws[at] = flaws_at(address + at);
        }
        if (!was_stored(load)) return;
    } else if (follows_store && recent.held_count > 0) {
        // What is assigned may be a parameter, which has a held load's value and none of its flags.
        return;
    }
    recent.stored_bytes = 0;
}

// Which of a struct's fields the callee uses cannot be seen. A half is a number, and is followed as one.
void follow_argument(Word address, Word bytes, Word site) {
    if (bytes != HALF_BYTES) return tell_junk(read(address, bytes, site), bytes, site, Fate::Lost);
    const Word stored_since = std::exchange(recent.stored_bytes, 0);
    follow_value(address, bytes, site);
    recent.stored_bytes = stored_since;
}

// No hook has claimed the announced load, so it is reported as of the place and time that it was made.
void settle_announcement() {
    Announcement& load = recent.announced;
    if (load.bytes == 0) return;
    const Word bytes = std::exchange(load.bytes, 0);
    is_new(load.site, News::Unclaimed);
    earlier_stack = &load.stack;
    if (load.may_race) check_hazards(load.address, bytes, load.site, ON_LOAD, Access::Plain);
    follow_argument(load.address, bytes, load.site);
    earlier_stack = nullptr;
}

[[gnu::noinline]] void load_watched(Word address, Word bytes, Word site, Access access) {
    Announcement& load = recent.announced;
    if (load.bytes > 0 && address < load.address + load.bytes && load.address < address + bytes) {
        is_new(load.site, News::Claimed);
        load.bytes = 0;
    }
    settle_announcement();
    catch_up();
    check_hazards(address, bytes, site, ON_LOAD, access);
    follow_value(address, bytes, site);
}

// A site's loads are all claimed or all unclaimed, so only its first has to wait and see.
[[gnu::noinline]] void announce_watched(Word address, Word bytes, Word site) {
    settle_announcement();
    if (page_at(address) == nullptr || is_told(site, News::Claimed)) return;
    check_last_store();
    if (is_told(site, News::Unclaimed)) {
        check_hazards(address, bytes, site, ON_LOAD, Access::Plain);
        follow_argument(address, bytes, site);
    } else {
        const bool may_race = is_in_host_function || find_hazard(address, bytes, ON_LOAD) != 0;
        recent.announced = {site, address, bytes, may_race, current_stack()};
    }
}

void write(Word address, Word bytes, Word site, Access access) {
    check_hazards(address, bytes, site, ON_STORE, access);
    note_written(address, bytes);
}

[[gnu::noinline]] void store_watched(Word address, Word bytes, Word site, Access access) {
    // One store may come between a load's announcement and its claim.
    if (recent.stored_bytes > 0) settle_announcement();
    catch_up();
    write(address, bytes, site, access);
    recent.stored = address;
    recent.stored_bytes = bytes;
}

// Nearly every access ends at this test.
bool may_matter(Word address, Word bytes) {
    return recent.held_count > 0 || recent.announced.bytes > 0 || page_at(address) != nullptr ||
           address % PAGE_BYTES + bytes > PAGE_BYTES;
}

[[gnu::always_inline]] inline void announce(const void* from, Word bytes, Word site) {
    const auto address = reinterpret_cast<Word>(from);
    if (recent.announced.bytes > 0 || page_at(address) != nullptr) announce_watched(address, bytes, site);
}

[[gnu::always_inline]] inline void load(const volatile void* from, Word bytes, Word site, Access access) {
    const auto address = reinterpret_cast<Word>(from);
    if (may_matter(address, bytes)) return load_watched(address, bytes, site, access);
    recent.stored_bytes = 0;
}

[[gnu::always_inline]] inline void store(const volatile void* to, Word bytes, Word site, Access access) {
    const auto address = reinterpret_cast<Word>(to);
    if (access == Access::Synchronising) on_signal_to_threads();
    if (may_matter(address, bytes)) return store_watched(address, bytes, site, access);
    recent.stored = address;
    recent.stored_bytes = bytes;
}

void update(const volatile void* at, Word bytes, Word site) {
    load(at, bytes, site, Access::Synchronising);
    store(at, bytes, site, Access::Synchronising);
    recent.stored_bytes = 0;
}

}  // namespace

void on_read(const void* from, Word bytes, Word site, Fate fate) {
    if (is_in_call || bytes == 0) return;
    check_last_store();
    check_hazards(reinterpret_cast<Word>(from), bytes, site, ON_LOAD, Access::Plain);
    tell_junk(read(reinterpret_cast<Word>(from), bytes, site), bytes, site, fate);
}

void on_write(const void* to, Word bytes, Word site) {
    if (is_in_call) return;
    check_last_store();
    write(reinterpret_cast<Word>(to), bytes, site, Access::Plain);
}

void on_write_from(const void* to, Word site) {
    if (!is_in_call) check_hazards(reinterpret_cast<Word>(to), 1, site, ON_STORE, Access::Plain);
}

void on_copy(const void* to, const void* from, Word bytes, Word site) {
    if (is_in_call) return;
    check_last_store();
    const auto [target, source] = std::pair(reinterpret_cast<Word>(to), reinterpret_cast<Word>(from));
    check_hazards(source, bytes, site, ON_LOAD, Access::Plain);
    const Flaws flaws = read(source, bytes, site);
    check_hazards(target, bytes, site, ON_STORE, Access::Plain);
    if (flaws.junk_bytes > 0) return copy_junk(target, source, bytes, site, flaws);
    note_written(target, bytes);
}

void check_last_store() {
    if (!is_in_call) {
        settle_announcement();
        match_last_store();
    }
    recent.stored_bytes = 0;
}

void settle_loads() {
    check_last_store();
    while (recent.held_count > 0) settle_oldest();
}

void on_signal_to_threads() {
    if (!is_in_host_function || is_in_call) return;
    if (!std::exchange(function.has_signalled, true)) request("hostFunctionSignals", {});
}

void begin_host_function() {
    request("hostFunctionStarts", {});
    is_in_host_function = true;
    function = {};
}

void end_host_function() {
    settle_loads();
    is_in_host_function = false;
    std::for_each_n(function.runs, function.run_count, [](Run run) {
        request("hostFunctionTouches", {run.start, run.end - run.start, run.is_store});
    });
    request("hostFunctionEnds", {});
}

}  // namespace lab

using lab::Access;

#define ACCESS_HOOKS(kind, bytes, access)                                                          \
    void __tsan_##kind##read##bytes(void* at) { lab::load(at, bytes, LAB_SITE, Access::access); } \
    void __tsan_##kind##write##bytes(void* at) { lab::store(at, bytes, LAB_SITE, Access::access); }

#define HOOKS_OF_SIZE(bytes)                                                            \
    void __asan_load##bytes##_noabort(void* at) { lab::announce(at, bytes, LAB_SITE); } \
    ACCESS_HOOKS(, bytes, Plain)                                                        \
    ACCESS_HOOKS(volatile_, bytes, Synchronising)

// An atomic's hook stands in for it. The strongest order will do for any.
#define UPDATE_HOOK(bits, name, builtin)                                                                   \
    std::uint##bits##_t __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* at, std::uint##bits##_t value) { \
        lab::update(at, sizeof value, LAB_SITE);                                                           \
        return builtin(at, value, __ATOMIC_SEQ_CST);                                                       \
    }

#define SWAP_HOOK(bits, name)                                                                                  \
    bool __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* at, std::uint##bits##_t* expected,         \
                                      std::uint##bits##_t value) {                                             \
        lab::update(at, sizeof value, LAB_SITE);                                                               \
        return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);    \
    }

#define ATOMIC_HOOKS(bits)                                                                          \
    std::uint##bits##_t __tsan_atomic##bits##_load(const volatile std::uint##bits##_t* at) {        \
        lab::load(at, sizeof *at, LAB_SITE, Access::Synchronising);                                 \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                               \
    }                                                                                               \
    void __tsan_atomic##bits##_store(volatile std::uint##bits##_t* at, std::uint##bits##_t value) { \
        lab::store(at, sizeof value, LAB_SITE, Access::Synchronising);                              \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                              \
    }                                                                                               \
    UPDATE_HOOK(bits, exchange, __atomic_exchange_n)                                                \
    UPDATE_HOOK(bits, fetch_add, __atomic_fetch_add)                                                \
    UPDATE_HOOK(bits, fetch_sub, __atomic_fetch_sub)                                                \
    UPDATE_HOOK(bits, fetch_and, __atomic_fetch_and)                                                \
    UPDATE_HOOK(bits, fetch_or, __atomic_fetch_or)                                                  \
    UPDATE_HOOK(bits, fetch_xor, __atomic_fetch_xor)                                                \
    UPDATE_HOOK(bits, fetch_nand, __atomic_fetch_nand)                                              \
    SWAP_HOOK(bits, compare_exchange_strong)                                                        \
    SWAP_HOOK(bits, compare_exchange_weak)

// NOLINTBEGIN(bugprone-reserved-identifier): these are the names that the compiler's code calls
extern "C" {

HOOKS_OF_SIZE(1)
HOOKS_OF_SIZE(2)
HOOKS_OF_SIZE(4)
HOOKS_OF_SIZE(8)
HOOKS_OF_SIZE(16)
ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __asan_loadN_noabort(void* at, std::size_t bytes) { lab::announce(at, bytes, LAB_SITE); }
void __asan_handle_no_return() {}
void __asan_before_dynamic_init() {}
void __asan_after_dynamic_init() {}
void __tsan_read_range(void* at, std::size_t bytes) {
    if (bytes > 0) lab::load(at, bytes, LAB_SITE, Access::Plain);
}
void __tsan_write_range(void* at, std::size_t bytes) { lab::store(at, bytes, LAB_SITE, Access::Plain); }
void __tsan_vptr_update(void** at, void* /*table*/) { lab::store(at, sizeof *at, LAB_SITE, Access::Plain); }
void __tsan_atomic_thread_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence() {}

// CUB has errors of its own, which pass through no call of the runtime.
void labNoteCubStatus(int status) {
    if (lab::request != nullptr) lab::request("cubFails", {static_cast<lab::Word>(status)});
}
}
// NOLINTEND(bugprone-reserved-identifier)
