// bfloat16: the upper half of a float. Arithmetic is done in float and rounded.
#pragma once

#include <lab/half.h>

struct __nv_bfloat16_raw {
    unsigned short x;
};

struct __nv_bfloat16 {
    unsigned short __bits;

    __nv_bfloat16() = default;
    template <typename _Number, typename = __lab::ForNumbers<void, _Number>>
    __host__ __device__ __nv_bfloat16(_Number number) : __bits(__round(number)) {}
    constexpr __nv_bfloat16(__nv_bfloat16_raw raw) : __bits(raw.x) {}
    constexpr explicit operator __nv_bfloat16_raw() const { return {__bits}; }

    __host__ __device__ operator float() const
    {
        float value;
        asm("mov.b32 %0, {0, %1};" : "=f"(value) : "h"(__bits));
        return value;
    }

    // To the nearest, and to the even one of two that are as near.
    static constexpr unsigned short __round(float value)
    {
        unsigned bits = __builtin_bit_cast(unsigned, value);
        unsigned short upper = bits >> 16, above = upper;
        ++above;
        bool is_nearer_above = (bits & 0xffff) + (upper & 1) > 0x8000;
        return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : is_nearer_above ? above : upper;
    }
};

#define __LAB_IN_FLOAT(name, sign)                                      \
    __LAB_ANYWHERE __nv_bfloat16 name(__nv_bfloat16 a, __nv_bfloat16 b) \
    {                                                                   \
        return float(a) sign float(b);                                  \
    }
__LAB_IN_FLOAT(__hadd, +)
__LAB_IN_FLOAT(__hsub, -)
__LAB_IN_FLOAT(__hmul, *)

__LAB_DEVICE __nv_bfloat16 __hfma(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c)
{
    return fmaf(a, b, c);
}

__LAB_DEVICE __nv_bfloat16 atomicAdd(__nv_bfloat16 *address, __nv_bfloat16 value)
{
    __nv_bfloat16 old = *address;
    unsigned short expected;
    do {
        expected = old.__bits;
        old.__bits = atomicCAS(&address->__bits, expected, __hadd(old, value).__bits);
    } while (old.__bits != expected);
    return old;
}

__LAB_HALF(__nv_bfloat16, __nv_bfloat162, bfloat16)

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
