// The elementary functions in double precision, from their series. nvcc takes these from NVIDIA's
// libdevice, which clang does not have.
//
// The common ones choose between values and do not branch: a kernel may pass junk through `exp`
// and then discard it, and junk that decides a branch is a finding.
//
// Kernels truncate logarithms and powers to integers, and on a GPU `(int)log2(64.0)` is 5. So those
// functions round at the same steps as CUDA's, and miss the same whole numbers.
#pragma once

#pragma clang fp contract(off)

namespace __lab {

constexpr double infinity = __builtin_inf();
constexpr double pi = 0x1.921fb54442d18p+1;
// ln 2 in two parts. The first is short enough to be multiplied by an exponent exactly.
constexpr double ln2_head = 0x1.62e42feep-1, ln2_tail = 0x1.a39ef35793c76p-33;

// An unevaluated sum, which has about twice the precision of a double.
struct Wide {
    double head, tail;
};

constexpr Wide ln2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
constexpr Wide ln10 = {0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53};
constexpr Wide log2_e = {1.4426950408889634, 2.0355273740931033e-17};
constexpr Wide log10_e = {0.4342944819032518, 1.098319650216765e-17};

__LAB_DEVICE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
__LAB_DEVICE double abs(double x) { return __builtin_fabs(x); }
__LAB_DEVICE double sqrt(double x) { return __builtin_sqrt(x); }
__LAB_DEVICE double copysign(double size, double sign) { return __builtin_copysign(size, sign); }
__LAB_DEVICE bool is_negative(double x) { return __double2hiint(x) < 0; }

// Unlike `?:`, it evaluates both sides first, which leaves the compiler nothing to branch round.
template <typename _Value> __LAB_DEVICE _Value choose(bool first, _Value a, _Value b)
{
    return first ? a : b;
}

// Keeps a NaN.
__LAB_DEVICE double clamp(double x, double limit)
{
    return choose(abs(x) > limit, copysign(limit, x), x);
}

// Exact, provided that `large` is zero or the larger.
__LAB_DEVICE Wide add(double large, double small)
{
    double head = large + small;
    return {head, small - (head - large)};
}

__LAB_DEVICE Wide multiply(double a, Wide b)
{
    double head = a * b.head;
    return {head, fma(a, b.tail, fma(a, b.head, -head))};
}

__LAB_DEVICE double power_of_two(int exponent)
{
    return __longlong_as_double((exponent + 1023ull) << 52);
}

// In two steps, so that the result may be subnormal or overflow. |exponent| is at most 2044.
__LAB_DEVICE double scale(double x, int exponent)
{
    int half = exponent >> 1;
    return x * power_of_two(half) * power_of_two(exponent - half);
}

constexpr double reciprocal(int n) { return 1.0 / n; }
constexpr double inverse_factorial(int n)
{
    double factorial = 1;
    for (; n > 1; n--) factorial *= n;
    return 1 / factorial;
}

// c(first) + c(first + step) x + c(first + 2 step) x^2 + ... up to c(last), by Horner's rule.
template <double (*_Coefficient)(int), int _First, int _Step, int _Last>
__LAB_DEVICE double series(double x)
{
    constexpr double coefficient = _Coefficient(_First);
    if constexpr (_First == _Last)
        return coefficient;
    else
        return fma(series<_Coefficient, _First + _Step, _Step, _Last>(x), x, coefficient);
}

// e^x - 1 - x, for |x| up to ln 2 / 2.
__LAB_DEVICE double exp_remainder(double x)
{
    return x * x * series<inverse_factorial, 2, 1, 14>(x);
}

// Past this, e^x is zero or infinite.
constexpr double exp_limit = 750;

// e^x is 2^k e^r, where r = x - k ln 2 is small.
__LAB_DEVICE double exp(Wide x, double limit = exp_limit)
{
    double bounded = clamp(x.head, limit);
    double k = __builtin_rint(bounded * log2_e.head);
    double head = fma(k, -ln2_head, bounded);
    double tail = fma(k, -ln2_tail, choose(bounded == x.head, x.tail, 0.0));
    Wide sum = add(1, head);
    return scale(sum.head + (sum.tail + (tail + exp_remainder(head + tail))), __double2int_rn(k));
}

__LAB_DEVICE double exp(double x) { return exp(Wide{x, 0}); }
__LAB_DEVICE double exp2(double x) { return exp(multiply(x, ln2)); }
__LAB_DEVICE double exp10(double x) { return exp(multiply(x, ln10)); }

__LAB_DEVICE double expm1(double x)
{
    double small = clamp(x, 0.34);
    return copysign(choose(small == x, small + exp_remainder(small), exp(x) - 1), x);
}

// x is fraction * 2^exponent, with the fraction from 1 up to 2. x is positive and finite.
struct Parts {
    double fraction;
    int exponent;
};

__LAB_DEVICE Parts parts(double x)
{
    bool is_subnormal = x < 0x1p-1022;
    long long bits = __double_as_longlong(x * choose(is_subnormal, 0x1p54, 1.0));
    double fraction = __longlong_as_double((bits & 0xfffffffffffff) | 0x3ff0000000000000);
    return {fraction, int(bits >> 52) - choose(is_subnormal, 1023 + 54, 1023)};
}

// ln m = 2 atanh s, where s = (m - 1) / (m + 1), and m is scaled to be near 1.
__LAB_DEVICE Wide wide_log(double x)
{
    Parts split = parts(x);
    bool is_high = split.fraction > 1.4142135623730951;
    double excess = fma(split.fraction, choose(is_high, 0.5, 1.0), -1);
    double exponent = split.exponent + is_high;

    Wide divisor = add(2, excess);
    double s = excess / divisor.head;
    double s_tail = fma(-s, divisor.tail, fma(-s, divisor.head, excess)) / divisor.head;
    double square = s * s;
    double terms = series<reciprocal, 3, 2, 25>(square);
    double rest = fma(s * square, terms, fma(square, s_tail, s_tail));

    Wide sum = add(exponent * ln2_head, 2 * s);
    Wide result = add(sum.head, fma(2, rest, fma(exponent, ln2_tail, sum.tail)));
    // The fast logarithm gives the right answer for zero, infinity, NaN and negative numbers.
    bool is_ordinary = (x > 0) & (x < infinity);
    double special = __log2f(choose(x < 0, -1.0, choose(is_ordinary, 1.0, x)));
    return {choose(is_ordinary, result.head, special), choose(is_ordinary, result.tail, 0.0)};
}

__LAB_DEVICE double log(double x) { return wide_log(x).head; }

__LAB_DEVICE double scaled_log(double x, Wide factor)
{
    double natural = log(x);
    return fma(natural, factor.head, clamp(natural, exp_limit) * factor.tail);
}

__LAB_DEVICE double log2(double x) { return scaled_log(x, log2_e); }
__LAB_DEVICE double log10(double x) { return scaled_log(x, log10_e); }

// ln x is k ln 2 + ln m, with m near 1, and each term is a float.
__LAB_DEVICE float logf(float x)
{
    Parts split = parts(x);
    int k = choose((x > 0) & (x < float(infinity)), split.exponent + (split.fraction >= 4.0 / 3), 0);
    return __builtin_fmaf(k, ln2.head, log(x * power_of_two(-k)));
}

__LAB_DEVICE float log10f(float x) { return logf(x) * float(log10_e.head); }

// The second term makes up for the rounding of 1 + x.
__LAB_DEVICE double log1p(double x)
{
    double sum = 1 + x;
    double lost = choose((sum > 0) & (sum < infinity), (x - (sum - 1)) / sum, 0.0);
    return copysign(log(sum) + lost, x);
}

__LAB_DEVICE double exp_by_horner(double x)
{
    double k = __builtin_rint(x * log2_e.head);
    double rest = fma(k, -ln2.tail, fma(k, -ln2.head, x));
    return scale(series<inverse_factorial, 0, 1, 14>(rest), __double2int_rn(k));
}

// The result's logarithm is held within `limit`.
__LAB_DEVICE double pow(double x, double y, double limit = exp_limit)
{
    Wide product = multiply(y, wide_log(abs(x)));
    Wide logarithm = choose(abs(product.head) < limit, add(product.head, product.tail), {product.head, 0});
    double size = exp_by_horner(clamp(logarithm.head, limit));
    size = choose(size < infinity, fma(size, logarithm.tail, size), size);
    bool is_whole = y == __builtin_trunc(y);
    bool is_odd = is_whole & (y / 2 != __builtin_trunc(y / 2));
    size = choose((y == 0) | (x == 1) | ((x == -1) & is_whole), 1.0, size);
    size = choose((x < 0) & (x > -infinity) & !is_whole, __builtin_nan(""), size);
    return choose(is_odd, copysign(size, x), size);
}

__LAB_DEVICE double cbrt(double x)
{
    double root = copysign(pow(abs(x), 1.0 / 3), x);
    double refined = root + (x / (root * root) - root) / 3;
    return choose(refined == refined, refined, root);
}

__LAB_DEVICE double hypot(double x, double y)
{
    double larger = __builtin_fmax(abs(x), abs(y));
    double factor = choose(larger > 0x1p500, 0x1p-600, choose(larger < 0x1p-500, 0x1p600, 1.0));
    x *= factor;
    y *= factor;
    return choose(larger == infinity, larger, sqrt(fma(x, x, y * y)) / factor);
}

__LAB_DEVICE double tanh(double x)
{
    double grown = expm1(2 * abs(clamp(x, 20)));
    return copysign(grown / (grown + 2), x);
}

__LAB_DEVICE double sinh(double x)
{
    // e^|x| / 2 is finite for a little longer than e^|x|.
    if (abs(x) > 20) return copysign(exp(Wide{abs(x) - ln2_head, -ln2_tail}), x);
    double grown = expm1(abs(x));
    return copysign((grown + grown / (grown + 1)) / 2, x);
}

__LAB_DEVICE double cosh(double x) { return hypot(sinh(x), 1); }
__LAB_DEVICE double atanh(double x) { return copysign(log1p(2 * abs(x) / (1 - abs(x))) / 2, x); }

__LAB_DEVICE double asinh(double x)
{
    double size = abs(x);
    if (size > 0x1p30) return copysign(log(size) + ln2.head, x);
    return copysign(log1p(size + size * size / (1 + hypot(size, 1))), x);
}

__LAB_DEVICE double acosh(double x)
{
    if (x > 0x1p30) return asinh(x);
    return log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1));
}

// 2 / sqrt(pi) * e^(-x^2)
__LAB_DEVICE double gaussian(double x) { return 1.1283791670955126 * exp(multiply(-x, {x, 0})); }

// Laplace's continued fraction, for x from 1.
__LAB_DEVICE double upper_tail(double x)
{
    double fraction = x;
    for (int n = x < 2 ? 220 : 60; n > 0; n--) fraction = x + 0.5 * n / fraction;
    return gaussian(x) / (2 * fraction);
}

__LAB_DEVICE double erf(double x)
{
    if (abs(x) >= 2) return copysign(1 - upper_tail(abs(x)), x);
    double sum = 1;
    for (int odd = 65; odd > 1; odd -= 2) sum = fma(sum, 2 * x * x / odd, 1);
    return x * sum * gaussian(x);
}

__LAB_DEVICE double erfc(double x) { return x >= 1 ? upper_tail(x) : 1 - erf(x); }

__LAB_DEVICE double ldexp(double x, int exponent)
{
    if (x == 0 || !(abs(x) < infinity)) return x;
    Parts split = parts(abs(x));
    return scale(copysign(split.fraction, x), (int)clamp((double)split.exponent + exponent, 2000));
}

// Long division, one binary digit at a time. Every subtraction is exact.
__LAB_DEVICE double fmod(double x, double y)
{
    double left = abs(x), divisor = abs(y);
    if (!(left < infinity && divisor > 0)) return __builtin_nan("");
    while (left >= divisor) {
        double multiple = ldexp(divisor, parts(left).exponent - parts(divisor).exponent);
        left -= multiple > left ? multiple / 2 : multiple;
    }
    return copysign(left, x);
}

}  // namespace __lab

#pragma clang fp contract(fast)
