// The program's side of the protocol that `channel.rs` describes.
#ifndef LAB_CHANNEL_H
#define LAB_CHANNEL_H

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace lab {

using Word = std::uint64_t;

constexpr std::size_t MAX_FRAMES = 64;

struct Frame {
    Word instruction;
    Word stack_pointer;
};

struct Stack {
    Word depth;
    Frame frames[MAX_FRAMES];
};

// Sends a call and this thread's stack to `lab`, and does as it asks until it returns a value.
// It is weak because a program for a GPU has the hooks of `accesses.cpp`, which never call it there.
[[gnu::weak]] Word request(const char* name, std::initializer_list<Word> arguments);

[[gnu::weak]] Stack current_stack();

// While it is set, a call is sent with it, since it is about something that happened there.
inline thread_local const Stack* earlier_stack = nullptr;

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
