// What the program does with its memory, as the compiler's hooks and the wrappers of libc report it.
// Each is called before the access. A `site` is the address of the code that makes it.
#ifndef LAB_ACCESSES_H
#define LAB_ACCESSES_H

#include "channel.h"

#define LAB_SITE reinterpret_cast<lab::Word>(__builtin_return_address(0))

namespace lab {

// `call.rs` has the same numbers.
enum class Fate : Word { Used, Copied, Saved, Lost };

// The bytes are computed with, or written to a file.
void on_read(const void* from, Word bytes, Word site, Fate fate);
void on_write(const void* to, Word bytes, Word site);
void on_copy(const void* to, const void* from, Word bytes, Word site);

// For a write of unknown length, whose bytes are found later by their values.
void on_write_from(const void* to, Word site);

// Looks at this thread's last store, and at a load that waits to be claimed, while their memory is still there.
void check_last_store();

// What this thread has loaded and not stored by now, it has used.
void settle_loads();

// This thread does something that another may be waiting for.
void on_signal_to_threads();

// While this thread runs a host function, what it does to watched memory is work in a stream.
void begin_host_function();
void end_host_function();
inline thread_local bool is_in_host_function = false;

// Lets the host functions that wait run, so that their work is known, unless one of them stalls.
[[gnu::weak]] void hurry_host_functions();

}  // namespace lab

#endif
