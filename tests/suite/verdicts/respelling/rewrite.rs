//! Other ways to write the same CUDA file. They know only as much C++ as the test kernels use.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A comparison has a space on each side, which tells it from a template's bracket.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let whole = r#"//.*|#(?:.*\\\n)*.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#;
    let operator = r"<< *<|>> *>| (?:[<>]=?|[=!]=) |&&|\|\||::";
    Regex::new(&format!(r"{whole}|{operator}|\w+|(?s:.)")).unwrap()
});
/// A name, after whatever makes it a member's.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\.|->|::)?\b([A-Za-z_]\w*)").unwrap());
/// A kernel's name and its parameters.
static KERNEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"__global__ void\s+(?:__launch_bounds__\(.*?\)\s+)?(\w+)\(([^)]*)\)").unwrap()
});
static CONSTANT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"#define (\w+) \d|(?:const|constexpr) (?:int|unsigned) (\w+) = \d").unwrap()
});

/// `a < b` becomes `b > a`, and so for every comparison, in host code and in `#if` too.
pub fn mirrored(source: &str) -> String {
    mirror_group(&mut TOKEN.find_iter(source).map(|token| token.as_str()))
}

/// Takes tokens up to the bracket that closes the group.
fn mirror_group<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> String {
    let mut done = String::new();
    let mut expression = Vec::new();
    while let Some(token) = tokens.next() {
        match token {
            "(" | "[" => expression.push(token.to_owned() + &mirror_group(tokens)),
            ")" | "]" => return done + &mirror_expression(&expression) + token,
            _ if ends_an_expression(token) => {
                done += &mirror_expression(&std::mem::take(&mut expression));
                done += &match token.split_once(' ') {
                    Some((word @ ("#if" | "#elif"), test)) => format!("{word} {}", mirrored(test)),
                    _ => token.to_owned(),
                };
            }
            _ => expression.push(token.to_owned()),
        }
    }
    done + &mirror_expression(&expression)
}

/// Whether it binds less tightly than a comparison, or is no part of an expression.
fn ends_an_expression(token: &str) -> bool {
    let looser = ["{", "}", ";", ",", "?", ":", "=", "&&", "||", "&", "|", "^", "return"];
    looser.contains(&token) || token.starts_with("//") || token.starts_with('#')
}

fn mirror_expression(parts: &[String]) -> String {
    let mirror = |operator: &str| match operator {
        " < " => Some(">"),
        " > " => Some("<"),
        " <= " => Some(">="),
        " >= " => Some("<="),
        " == " => Some("=="),
        " != " => Some("!="),
        _ => None,
    };
    let operators = parts.iter().enumerate().filter_map(|(at, part)| Some((at, mirror(part)?)));
    let [(at, operator)] = operators.collect::<Vec<_>>()[..] else { return parts.concat() };
    let (left, right) = (parts[..at].concat(), parts[at + 1..].concat());
    let before = &left[..left.len() - left.trim_start().len()];
    let after = &right[right.trim_end().len()..];
    format!("{before}{} {operator} {}{after}", right.trim(), left.trim())
}

/// The names of the kernels' parameters that are whole numbers, and then those of the rest.
fn parameters(source: &str) -> (Vec<&str>, Vec<&str>) {
    let (mut sizes, mut others) = (Vec::new(), Vec::new());
    for kernel in KERNEL.captures_iter(source) {
        for parameter in kernel.get(2).unwrap().as_str().split(',') {
            let Some((kind, name)) = parameter.trim().rsplit_once([' ', '*']) else { continue };
            let is_size = ["int", "unsigned", "size_t"].iter().any(|whole| kind.ends_with(whole))
                && !parameter.contains('*');
            if !sizes.contains(&name) && !others.contains(&name) {
                if is_size { &mut sizes } else { &mut others }.push(name);
            }
        }
    }
    (sizes, others)
}

/// New names for a file's parameters, kernels and constants.
pub struct Renaming(BTreeMap<String, String>);

impl Renaming {
    pub fn meaningless(source: &str) -> Renaming {
        Renaming::new(source, (0..).map(|number| format!("zq{number}")))
    }

    /// The first two sizes become `R` and `C`.
    pub fn short(source: &str) -> Renaming {
        let letters = "RCQJUVGEFLOPY".chars();
        let numbered =
            (0..).flat_map(|number| ['u', 'v'].map(|letter| format!("{letter}{number}")));
        Renaming::new(source, letters.map(String::from).chain(numbered))
    }

    fn new(source: &str, fresh: impl Iterator<Item = String>) -> Renaming {
        let uses: Vec<_> = NAME.captures_iter(source).collect();
        let fresh = fresh.filter(|name| uses.iter().all(|used| used[2] != *name));
        // A member's declaration looks like any other, so its name stays, but for those of `dim3`.
        let is_member = |name: &str| {
            !["x", "y", "z"].contains(&name)
                && uses.iter().any(|used| used.get(1).is_some() && used[2] == *name)
        };
        let (sizes, others) = parameters(source);
        let kernels = KERNEL.captures_iter(source).filter_map(|kernel| kernel.get(1));
        let constants = CONSTANT.captures_iter(source).filter_map(|one| one.get(1).or(one.get(2)));
        let declared = kernels.chain(constants).map(|name| name.as_str());
        let old = sizes.into_iter().chain(others).chain(declared).filter(|name| !is_member(name));
        Renaming(old.map(String::from).zip(fresh).collect())
    }

    /// For the source, and for flags that name things in it.
    pub fn apply(&self, text: &str) -> String {
        let rename = |found: &Captures| match self.0.get(&found[2]) {
            Some(new) if found.get(1).is_none() => new.clone(),
            _ => found[0].to_owned(),
        };
        let line = |line: &str| match line.starts_with("#include") {
            true => line.to_owned(),
            false => NAME.replace_all(line, rename).into_owned(),
        };
        text.split_inclusive('\n').map(line).collect()
    }
}

/// Adds host code that no launch depends on, but which reuses the names of the kernels' sizes.
pub fn with_unrelated_host_code(source: &str) -> String {
    let mut longer = format!("{source}\nvoid shut_down() {{ cudaDeviceReset(); }}\n");
    for size in parameters(source).0 {
        longer += &format!(
            "
int chunks_of_{size}(int {size}) {{
    if ({size} > 256) return {size} / 256;
    return {size} % 4 == 0 && {size} <= 64;
}}

char* text_of_{size}(int {size}) {{
    char* text;
    cudaMalloc(&text, {size} + 8);
    cudaMemset(text, 0, {size} + 8);
    return text;
}}
"
        );
    }
    longer
}

#[test]
fn mirroring_keeps_the_meaning() {
    for (source, mirror) in [
        ("for (i = 0; i + 1 <= n; i++)", "for (i = 0; n >= i + 1; i++)"),
        ("v += i < n && t != 0 ? a[i > 2] : 0;", "v += n > i && 0 != t ? a[2 < i] : 0;"),
        ("if (f(a < b) == (c & 1)) return x > y;", "if ((c & 1) == f(b > a)) return y < x;"),
        ("#if __CUDA_ARCH__ >= 800\n// a < b", "#if 800 <= __CUDA_ARCH__\n// a < b"),
        ("k<float> << <1, 2 >> > (x);", "k<float> << <1, 2 >> > (x);"),
    ] {
        assert_eq!(mirrored(source), mirror);
    }
}

#[test]
fn renaming_leaves_members_alone() {
    let source = "__global__ void sum(float *x, int rows, int cols) { x[blockIdx.x] = cols; }";
    assert_eq!(
        Renaming::short(source).apply(source),
        "__global__ void J(float *Q, int R, int C) { Q[blockIdx.x] = C; }"
    );
}
