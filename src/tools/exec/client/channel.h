// The program's side of the protocol that `channel.rs` describes.
#ifndef LAB_CHANNEL_H
#define LAB_CHANNEL_H

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace lab {

using Word = std::uint64_t;

// Sends a call and this thread's stack to `lab`, and does as it asks until it returns a value.
// It is weak because a program for a GPU has the hooks of `accesses.cpp`, which never call it there.
[[gnu::weak]] Word request(const char* name, std::initializer_list<Word> arguments);

// While it is set, this thread's accesses are `lab`'s and not the program's.
inline thread_local bool is_in_call = false;

struct HeapBlock {
    Word start;
    Word bytes;
};

// The block from `malloc` that holds an address, or zeros.
HeapBlock heap_block_at(Word address);

}  // namespace lab

#endif
