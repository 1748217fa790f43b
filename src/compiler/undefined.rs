//! What is to be done about a name that a compiler does not know.
//!
//! Which standard headers a file gets unasked differs between nvcc and clang, and between releases
//! of g++. So that no verdict depends on it, one that any of them may give is added when it is
//! missed.

use std::sync::LazyLock;

use regex::Regex;

/// The warp intrinsics that current GPUs lack.
pub(super) const REMOVED: [&str; 7] =
    ["__shfl", "__shfl_down", "__shfl_up", "__shfl_xor", "__ballot", "__any", "__all"];

/// The parts of `std` that a kernel can use.
const STD: &str = "algorithm array cmath cstdint cstdlib cstring functional limits numeric tuple \
                   type_traits utility";

/// Whole names, and the headers that are added for them.
static ADDED: LazyLock<HeaderTable> = LazyLock::new(|| {
    table(&[
        (r"u?int(_least|_fast)?(8|16|32|64|max|ptr)_t", "stdint.h"),
        (r"(U?INT(_LEAST|_FAST)?(8|16|32|64|MAX|PTR)|SIZE|PTRDIFF)_(MIN|MAX|C)", "stdint.h"),
        (r"ptrdiff_t|offsetof", "stddef.h"),
        (r"std(::\w+)?|swap|numeric_limits|pair|make_pair|clamp", STD),
    ])
});

/// Whole names, and the header that every compiler needs for them.
static ADVISED: LazyLock<HeaderTable> = LazyLock::new(|| {
    table(&[
        (r"(FLT|DBL)_(MAX|MIN|EPSILON|TRUE_MIN|DIG|MANT_DIG)", "float.h"),
        (r"CUDART_(INF|NAN|PI|MAX_NORMAL|MIN_DENORM)(_F)?", "math_constants.h"),
        (r"(__)?half2?", "cuda_fp16.h"),
        (r"(__)?nv_bfloat162?", "cuda_bf16.h"),
    ])
});

type HeaderTable = Vec<(Regex, &'static str)>;

fn table(rows: &[(&str, &'static str)]) -> HeaderTable {
    let whole = |pattern| Regex::new(&format!("^(?:{pattern})$")).unwrap();
    rows.iter().map(|&(pattern, headers)| (whole(pattern), headers)).collect()
}

fn look_up(table: &HeaderTable, name: &str) -> Option<&'static str> {
    table.iter().find(|(pattern, _)| pattern.is_match(name)).map(|&(_, headers)| headers)
}

/// The standard headers that may declare `name`.
pub(super) fn headers_to_add(name: &str) -> impl Iterator<Item = &'static str> {
    look_up(&ADDED, name).into_iter().flat_map(str::split_whitespace)
}

pub(super) fn advice(name: &str) -> Option<String> {
    if REMOVED.contains(&name) {
        return Some(format!(
            "current GPUs have only `{name}_sync`, which takes a lane mask first"
        ));
    }
    if let Some(header) = look_up(&ADVISED, name) {
        return Some(format!("`{name}` is in <{header}>: add `#include <{header}>` at the top"));
    }
    (name.len() > 1 && !name.contains(char::is_lowercase))
        .then(|| format!("#define it, or if your build does, pass -D {name}=VALUE"))
}
