// <math.h> for the device, and CUDA's `min` and `max`. A float function with no instruction of its
// own is computed in double and rounded once.
#pragma once

#include <lab/elementary.h>
#include <lab/trigonometry.h>

namespace __lab {

template <bool _Holds, typename _Result> struct OnlyIf {};
template <typename _Result> struct OnlyIf<true, _Result> { using Type = _Result; };

// C++ computes in double for an integer, or for numbers of different types.
template <typename _Result, typename... _Given>
using ForNumbers = typename OnlyIf<(__is_arithmetic(_Given) && ...), _Result>::Type;

// Halves go away from zero. The number added is the largest below one half.
__LAB_DEVICE double round(double x)
{
    return __builtin_trunc(x + copysign(0x1.fffffffffffffp-2, x));
}

__LAB_DEVICE double rsqrt(double x) { return 1 / sqrt(x); }
__LAB_DEVICE double fdim(double x, double y) { return choose(x <= y, 0.0, x - y); }
__LAB_DEVICE double normcdf(double x) { return erfc(x * -0.7071067811865476) / 2; }

// An exponent that is too large for a float and not for a double. If a float function overflows,
// it then does so as a float, and the finding names the type that the user wrote.
constexpr double float_limit = 200;

__LAB_DEVICE float powf(double x, double y) { return pow(x, y, float_limit); }

}  // namespace __lab

// Softmax spends its time here, so this one stays in float: e^x is 2^k 2^(x log2(e) - k).
__LAB_DEVICE float __lab_expf(float x)
{
    constexpr float log2_e = 0x1.715476p+0f, log2_e_tail = 0x1.4ae0cp-26f, bias = 126;
    float position = __saturatef(__builtin_fmaf(x, log2_e / (2 * bias), 0.5f));
    float biased = __builtin_rintf(position * (2 * bias));
    float rest = __builtin_fmaf(x, log2_e_tail, __builtin_fmaf(x, log2_e, bias - biased));
    return exp2f(rest) * __uint_as_float((__float2uint_rn(biased) + 1) << 23);
}

#define __LAB_OVERLOADS_1(name, wide)                                                      \
    __LAB_DEVICE double name(double x) { return wide(x); }                                 \
    __LAB_DEVICE float name(float x) { return name##f(x); }                                \
    template <typename _Number>                                                            \
    __LAB_DEVICE __lab::ForNumbers<double, _Number> name(_Number x) { return wide(x); }

#define __LAB_MATH_1(name, narrow, wide)                                                   \
    __LAB_DEVICE float name##f(float x) { return narrow(x); }                              \
    __LAB_OVERLOADS_1(name, wide)

#define __LAB_MATH_2(name, narrow, wide)                                                   \
    __LAB_DEVICE float name##f(float x, float y) { return narrow(x, y); }                  \
    __LAB_DEVICE float name(float x, float y) { return narrow(x, y); }                     \
    __LAB_DEVICE double name(double x, double y) { return wide(x, y); }                    \
    template <typename _First, typename _Second>                                           \
    __LAB_DEVICE __lab::ForNumbers<double, _First, _Second> name(_First x, _Second y)      \
    {                                                                                      \
        return wide(x, y);                                                                 \
    }

#define __LAB_BUILT_IN(count, name) __LAB_MATH_##count(name, __builtin_##name##f, __builtin_##name)
#define __LAB_COMPUTED(count, name) __LAB_MATH_##count(name, __lab::name, __lab::name)
#define __LAB_EXPONENTIAL(name)                                                                    \
    __LAB_DEVICE float name##f(float x)                                                            \
    {                                                                                              \
        return __lab::name(__lab::clamp(x, __lab::float_limit));                                   \
    }                                                                                              \
    __LAB_OVERLOADS_1(name, __lab::name)

__LAB_BUILT_IN(1, fabs)
__LAB_BUILT_IN(1, sqrt)
__LAB_BUILT_IN(1, floor)
__LAB_BUILT_IN(1, ceil)
__LAB_BUILT_IN(1, trunc)
__LAB_BUILT_IN(1, rint)
__LAB_BUILT_IN(1, nearbyint)
__LAB_BUILT_IN(2, fmin)
__LAB_BUILT_IN(2, fmax)
__LAB_BUILT_IN(2, copysign)
__LAB_MATH_1(exp, __lab_expf, __lab::exp)
__LAB_OVERLOADS_1(exp2, __lab::exp2)
__LAB_OVERLOADS_1(rsqrt, __lab::rsqrt)
__LAB_EXPONENTIAL(exp10)
__LAB_EXPONENTIAL(expm1)
__LAB_MATH_1(log, __lab::logf, __lab::log)
__LAB_COMPUTED(1, log2)
__LAB_MATH_1(log10, __lab::log10f, __lab::log10)
__LAB_COMPUTED(1, log1p)
__LAB_COMPUTED(1, cbrt)
__LAB_COMPUTED(1, round)
__LAB_COMPUTED(1, sin)
__LAB_COMPUTED(1, cos)
__LAB_COMPUTED(1, tan)
__LAB_COMPUTED(1, sinpi)
__LAB_COMPUTED(1, cospi)
__LAB_COMPUTED(1, asin)
__LAB_COMPUTED(1, acos)
__LAB_COMPUTED(1, atan)
__LAB_EXPONENTIAL(sinh)
__LAB_EXPONENTIAL(cosh)
__LAB_COMPUTED(1, tanh)
__LAB_COMPUTED(1, asinh)
__LAB_COMPUTED(1, acosh)
__LAB_COMPUTED(1, atanh)
__LAB_COMPUTED(1, erf)
__LAB_COMPUTED(1, erfc)
__LAB_COMPUTED(1, normcdf)
__LAB_MATH_2(pow, __lab::powf, __lab::pow)
__LAB_COMPUTED(2, atan2)
__LAB_COMPUTED(2, hypot)
__LAB_COMPUTED(2, fmod)
__LAB_COMPUTED(2, fdim)

__LAB_DEVICE float fdividef(float x, float y) { return x / y; }

// `f` is the suffix of the C name.
#define __LAB_IRREGULAR(type, f)                                                               \
    __LAB_DEVICE type fma##f(type a, type b, type c)                                           \
    {                                                                                          \
        return __builtin_elementwise_fma(a, b, c);                                             \
    }                                                                                          \
    __LAB_DEVICE type ldexp##f(type x, int exponent) { return __lab::ldexp(x, exponent); }     \
    __LAB_DEVICE type scalbn##f(type x, int exponent) { return __lab::ldexp(x, exponent); }    \
    __LAB_DEVICE long lrint##f(type x) { return __double2ll_rn(x); }                           \
    __LAB_DEVICE long long llrint##f(type x) { return __double2ll_rn(x); }                     \
    __LAB_DEVICE long lround##f(type x) { return __double2ll_rn(__lab::round(x)); }            \
    __LAB_DEVICE long long llround##f(type x) { return __double2ll_rn(__lab::round(x)); }      \
    __LAB_DEVICE void sincos##f(type x, type *sine, type *cosine)                              \
    {                                                                                          \
        *sine = sin(x);                                                                        \
        *cosine = cos(x);                                                                      \
    }                                                                                          \
    __LAB_DEVICE type modf##f(type x, type *whole)                                             \
    {                                                                                          \
        *whole = trunc(x);                                                                     \
        return copysign(x == *whole ? 0 : x - *whole, x);                                      \
    }                                                                                          \
    __LAB_DEVICE type frexp##f(type x, int *exponent)                                          \
    {                                                                                          \
        bool is_ordinary = x != 0 && fabs(x) < __lab::infinity;                                \
        *exponent = is_ordinary ? __lab::parts(fabs(x)).exponent + 1 : 0;                      \
        return __lab::ldexp(x, -*exponent);                                                    \
    }
__LAB_IRREGULAR(float, f)
__LAB_IRREGULAR(float, )
__LAB_IRREGULAR(double, )
__LAB_DEVICE float nanf(const char *) { return __builtin_nanf(""); }
__LAB_DEVICE double nan(const char *) { return __builtin_nan(""); }

#define __LAB_CLASSES(type)                                                                    \
    __LAB_DEVICE type abs(type x) { return fabs(x); }                                          \
    __LAB_DEVICE bool isnan(type x) { return x != x; }                                         \
    __LAB_DEVICE bool isinf(type x) { return fabs(x) == type(__lab::infinity); }               \
    __LAB_DEVICE bool isfinite(type x) { return fabs(x) < type(__lab::infinity); }             \
    __LAB_DEVICE bool signbit(type x) { return __builtin_signbit(x); }
__LAB_CLASSES(float)
__LAB_CLASSES(double)

__LAB_DEVICE int abs(int x) { return __builtin_elementwise_abs(x); }
__LAB_DEVICE long abs(long x) { return __builtin_elementwise_abs(x); }
__LAB_DEVICE long long abs(long long x) { return __builtin_elementwise_abs(x); }
__LAB_DEVICE long labs(long x) { return abs(x); }
__LAB_DEVICE long long llabs(long long x) { return abs(x); }

#define __LAB_EXTREME(name, result, first, second)                     \
    __LAB_ANYWHERE result name(first a, second b)                      \
    {                                                                  \
        return __builtin_elementwise_##name((result)a, (result)b);     \
    }
#define __LAB_EXTREMES(...) __LAB_EXTREME(min, __VA_ARGS__) __LAB_EXTREME(max, __VA_ARGS__)

// Of two types, the result has the second.
#define __LAB_MIXED_EXTREMES(narrow, wide)   \
    __LAB_EXTREMES(narrow, narrow, narrow)   \
    __LAB_EXTREMES(wide, wide, wide)         \
    __LAB_EXTREMES(wide, narrow, wide)       \
    __LAB_EXTREMES(wide, wide, narrow)
__LAB_MIXED_EXTREMES(int, unsigned)
__LAB_MIXED_EXTREMES(long, unsigned long)
__LAB_MIXED_EXTREMES(long long, unsigned long long)
__LAB_MIXED_EXTREMES(float, double)

#define __LAB_NAMED_EXTREMES(prefix, type)                                  \
    __LAB_ANYWHERE type prefix##min(type a, type b) { return min(a, b); }   \
    __LAB_ANYWHERE type prefix##max(type a, type b) { return max(a, b); }
__LAB_NAMED_EXTREMES(u, unsigned)
__LAB_NAMED_EXTREMES(ll, long long)
__LAB_NAMED_EXTREMES(ull, unsigned long long)
