//! Code as students write it: with too few includes or too many, and with types and functions that
//! vary from one toolchain to the next.

use super::jobs::Job;

/// What opens the file, and a statement that may change `x`, a thread's value, or `first`, the
/// tree's first gap. The sum stays right.
const RIGHT: [(&str, &str); 40] = [
    ("", "i = (uint64_t)i * 1;"),
    ("", "uint32_t u = t; uint8_t b = 1; int64_t w = u * b; t = w;"),
    ("", "if (n == UINT32_MAX || (size_t)n == SIZE_MAX || n > INT32_MAX) x = 0;"),
    ("", "std::uint32_t u = t; std::size_t z = u; ptrdiff_t d = z; t = d;"),
    ("", "uint u = t; ulong l = u; ushort s = l; t = s;"),
    ("typedef unsigned int uint32_t;", "uint32_t u = t; t = u;"),
    ("", "float y = 0; std::swap(x, y); std::swap(y, x);"),
    ("#include <utility>", "float y = 0; std::swap(x, y); x = y;"),
    ("using namespace std;", "float y = 0; swap(x, y); x = y;"),
    ("using namespace std;", "x = max(x, numeric_limits<float>::lowest());"),
    ("", "x = std::max(x, std::numeric_limits<float>::lowest());"),
    ("", "first = std::clamp(first, 1, 128);"),
    ("", "std::pair<float, int> p{x, t}; x = p.first;"),
    ("", "std::array<float, 2> a{x, 0}; x = a[0] + a[1];"),
    ("", "x = std::plus<float>{}(x, 0);"),
    ("", "x = std::fmax(x, -INFINITY) + std::abs(0.0f) * std::sqrt(4.0f);"),
    ("", "if (isnan(x) || std::isinf(x) || n == INT_MAX || n == LONG_MIN) x = 0;"),
    ("#include <float.h>", "x = fmaxf(x, -FLT_MAX);"),
    ("#include <cfloat>", "x = fmin((double)x, DBL_MAX);"),
    ("#include <bits/stdc++.h>\nusing namespace std;", "x = max(x, -FLT_MAX);"),
    ("#include <bits/stdc++.h>\nstd::map<int, std::queue<std::set<int>>> seen;", ""),
    ("typedef unsigned char uint8_t;", "uint8_t u = t; t = u;"),
    ("typedef unsigned long long uint64_t;", "uint64_t u = t; t = u;"),
    ("#include <helper_cuda.h>", ""),
    ("#include \"wb.h\"", ""),
    ("#include <omp.h>", ""),
    ("#include <cooperative_groups.h>\n#include <cublas_v2.h>", ""),
    ("#include <cuda.h>\n#include <device_launch_parameters.h>\n#include <sys/time.h>", ""),
    ("#include <iostream>\n#include <unistd.h>\nint main() { std::cout << 1 << std::endl; }", ""),
    ("\u{feff}", ""),
    ("#include <stdint.h>", "static_assert(SIZE_MAX == ~0ul && UINTPTR_MAX == ~0ul, \"\");"),
    ("#include <climits>", "static_assert(sizeof(long) == 8 && LONG_MAX == LLONG_MAX, \"\");"),
    ("#include <cstdint>", "static_assert(sizeof(uint_fast32_t) == 8 && CHAR_MIN < 0, \"\");"),
    ("#include <cstdint>", "t = min((int64_t)t, 1000L);"),
    ("", "first = 1 << (int)log2f(first);"),
    ("", "first = 1 << (int)round(log2((double)first));"),
    ("", "first = (int)powf(2, 7);"),
    ("", "first = 1 << (30 - __clz(blockDim.x));"),
    ("", "assert(blockDim.x == 256); if (n < 0) printf(\"%d\\n\", n);"),
    ("", "if (t == 0 and not n) return;"),
];

/// The same, where the sum goes wrong or the file does not compile.
const WRONG: [(&str, &str); 10] = [
    ("", "first = 2 << (int)log2(first / 2.0);"),
    ("", "first = (int)pow(2.0, 11) / 16;"),
    ("", "x = fmaxf(x, -FLT_MAX);"),
    ("#include <iostream>\n#include <algorithm>\n#include <cmath>", "x = std::max(x, -FLT_MAX);"),
    ("#include <cstdint>", "__shared__ uint64_t count; if (n < 0) atomicAdd(&count, 1);"),
    ("", "x = __shfl_down(x, 0);"),
    ("", "x += rand() * 0;"),
    ("#include <omp.h>\n#include <thrust/reduce.h>", "cel[0] = x;"),
    ("#include \"wb.h\"", "cel[0] = x;"),
    ("#include <helper_math.h>", "x = lerp(x, x);"),
];

fn sum(opening: &str, statement: &str) -> String {
    // The first line names the answer in a failure's message.
    let (mark, opening) = opening.split_at(if opening.starts_with('\u{feff}') { 3 } else { 0 });
    format!(
        "{mark}// {opening:?} {statement}
         {opening}
         extern \"C\" __global__ void kernel(const float* in, float* out, int n) {{
             __shared__ float cell[256];
             int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, first = blockDim.x / 2;
             float x = i < n ? in[i] : 0.0f;
             {statement}
             cell[t] = x;
             __syncthreads();
             for (int gap = first; gap > 0; gap /= 2) {{
                 if (t < gap) cell[t] += cell[t + gap];
                 __syncthreads();
             }}
             if (t == 0) out[blockIdx.x] = cell[0];
         }}\n"
    )
}

pub fn jobs() -> Vec<Job> {
    let answers = |rows: &'static [(&str, &str)], status| {
        rows.iter().map(move |(opening, statement)| {
            Job::answer("no-barrier-before-tree", sum(opening, statement), status)
        })
    };
    let checks = [
        ("--kernel sum_of_longs --op sum", 0),
        ("--kernel argmax_into_size_t --op argmax", 0),
        ("--kernel levels_by_logarithm --op sum --block 64", 1),
    ];
    let checks = checks.map(|(flags, status)| {
        Job::command(format!("check tests/clang/habits.cu {flags} --device sim"), status)
    });
    answers(&RIGHT, 0).chain(answers(&WRONG, 1)).chain(checks).collect()
}
