// Passing a value from one block to another, within a launch and with no fence.
#pragma once

using Word = unsigned long long;

// A word that says by itself whether it has arrived, so that no flag has to follow it.
// An empty letter is two zeros, and a full one is a word and its complement. Should one
// half arrive first, the two can match only if the other was going to be zero anyway.
struct alignas(16) Letter {
    Word word, complement;
};

// Relaxed accesses are atomic and skip the multiprocessor's cache. They order nothing else.
__device__ inline void store_relaxed(Letter *to, Letter letter)
{
    asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};"
                 :
                 : "l"(__cvta_generic_to_global(to)), "l"(letter.word), "l"(letter.complement));
}

__device__ inline Letter load_relaxed(const Letter *from)
{
    Letter letter;
    asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
                 : "=l"(letter.word), "=l"(letter.complement)
                 : "l"(__cvta_generic_to_global(from)));
    return letter;
}

// The host zeroes a mailbox once. Collecting leaves it empty for the next launch.
template <class Value>
struct Mailbox {
    static_assert(sizeof(Value) % sizeof(Word) == 0);
    static constexpr int WORDS = sizeof(Value) / sizeof(Word);
    Letter letters[WORDS];

    __device__ void post(Value value)
    {
        Word words[WORDS];
        memcpy(words, &value, sizeof value);
        for (int i = 0; i < WORDS; i++)
            store_relaxed(&letters[i], {words[i], ~words[i]});
    }

    // Waits until all of the value is there.
    __device__ Value collect()
    {
        Word words[WORDS];
        for (bool complete = false; !complete;) {
            complete = true;
            for (int i = 0; i < WORDS; i++) {
                Letter letter = load_relaxed(&letters[i]);
                words[i] = letter.word;
                complete &= letter.word == ~letter.complement;
            }
        }
        for (Letter &letter : letters)
            store_relaxed(&letter, {0, 0});

        Value value;
        memcpy(&value, words, sizeof value);
        return value;
    }
};
