// The part of <stdint.h> that depends on the platform. These are the sizes of 64-bit Linux,
// whichever C library clang came with.
#pragma once

typedef long int_fast16_t, int_fast32_t;
typedef unsigned long uint_fast16_t, uint_fast32_t;

#define INT_FAST16_MIN INT64_MIN
#define INT_FAST32_MIN INT64_MIN
#define INTPTR_MIN INT64_MIN
#define PTRDIFF_MIN INT64_MIN

#define INT_FAST16_MAX INT64_MAX
#define INT_FAST32_MAX INT64_MAX
#define INTPTR_MAX INT64_MAX
#define PTRDIFF_MAX INT64_MAX

#define UINT_FAST16_MAX UINT64_MAX
#define UINT_FAST32_MAX UINT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define SIZE_MAX UINT64_MAX
