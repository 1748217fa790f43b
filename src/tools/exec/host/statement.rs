//! Two questions about the text of a call: what it names its buffer, and whether it drops its status.
//!
//! Macros are not expanded. Where one hides the call, the status counts as looked at.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::compiler::lexer::{CppToken, closing, lex_code};

/// A variable, perhaps with members and subscripts: `plan[i].d_data`.
const PATH: &str = r"[A-Za-z_]\w*(?:\[[^\[\]]*\]|(?:\.|->)\w+)*";
static ADDRESS_OF: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"[(,)]\s*&[\s(]*({PATH})")).unwrap());
static LAST_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"({PATH})[\s)]*$")).unwrap());
static ASSIGNED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"({PATH})\s*=[^=]")).unwrap());
/// A container: `device_vector<float> x(n)`.
static DECLARED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[^-]>\s+(\w+)\s*[({=]").unwrap());
static FIRST_ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"\(\s*({PATH})\s*,")).unwrap());

/// A source file with everything but its code blanked out.
pub struct BlankedSource {
    code: String,
    tokens: Vec<CppToken>,
}

/// The statements that touch one line.
#[derive(Clone)]
pub struct HostStatement<'a> {
    code: &'a str,
    tokens: &'a [CppToken],
    range: Range<usize>,
}

impl BlankedSource {
    pub fn new(text: &str) -> BlankedSource {
        let mut tokens = lex_code(text);
        tokens.retain(|token| !token.is_quoted());
        let mut code: String =
            text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        for token in &tokens {
            code.replace_range(token.bytes.clone(), &text[token.bytes.clone()]);
        }
        BlankedSource { code, tokens }
    }

    pub fn statement(&self, line: u32) -> Option<HostStatement<'_>> {
        let code = self.code.as_str();
        let mut lines = code.split_inclusive('\n');
        let start: usize = lines.by_ref().take(line.checked_sub(1)? as usize).map(str::len).sum();
        let own = lines.next()?.trim_end();
        let last = own.char_indices().last().map_or(start, |(at, _)| start + at);
        let from = code[..start].rfind([';', '{', '}']).map_or(0, |at| at + 1);
        let to = code[last..].find([';', '{', '}']).map_or(code.len(), |at| last + at + 1);
        Some(HostStatement { code, tokens: &self.tokens, range: from..to })
    }
}

impl<'a> HostStatement<'a> {
    fn text(&self) -> &'a str {
        &self.code[self.range.clone()]
    }

    /// Where each call of the function starts, and the text between its brackets.
    fn calls(&self, function: &str) -> Vec<(usize, Range<usize>)> {
        // The C++ overload that programs call is a wrapper of another function.
        let alias = match function {
            "cudaHostAlloc" => "cudaMallocHost",
            "cudaEventCreateWithFlags" => "cudaEventCreate",
            "cudaLaunchKernel" => "cudaLaunchKernelEx",
            other => other,
        };
        let tokens = self.tokens;
        let [first, end] = [self.range.start, self.range.end]
            .map(|byte| tokens.partition_point(|token| token.bytes.start < byte));
        let call = |name: usize| {
            let open = (name..tokens.len()).find(|&at| tokens[at] == "(")?;
            let arguments = tokens[open].bytes.end..tokens[closing(tokens, open)?].bytes.start;
            Some((tokens[name].bytes.start, arguments))
        };
        (first..end).filter(|&at| tokens[at].is_any(&[function, alias])).filter_map(call).collect()
    }

    pub fn discards_status(&self, function: &str) -> bool {
        let calls = self.calls(function);
        if calls.is_empty() {
            // CUB returns the status of the calls that it makes, where Thrust throws.
            return self.text().trim_start().starts_with("cub::Device");
        }
        calls.into_iter().all(|(start, arguments)| {
            let before = self.code[..start].trim_end_matches("::").trim_end();
            let Some(after) = self.code[arguments.end + 1..].trim_start().strip_prefix(';') else {
                return false;
            };
            match before.strip_suffix('=') {
                Some(target) => is_never_read(target.trim_end(), after),
                None => before.ends_with([';', '{', '}', ')']) || before.ends_with("else"),
            }
        })
    }

    /// `caller` is the statement that called this one's function, which may be a mere wrapper.
    pub fn buffer_name(&self, function: &str, caller: Option<HostStatement>) -> Option<String> {
        let first = |pattern: &Regex, text: &str| Some(pattern.captures(text)?[1].to_owned());
        let in_caller = |pattern: &Regex| first(pattern, caller.as_ref()?.text());
        let Some((_, arguments)) = self.calls(function).into_iter().next() else {
            return first(&DECLARED, self.text()).or_else(|| first(&ADDRESS_OF, self.text()));
        };
        let pointer = self.code[arguments].split(',').next()?;
        let name = first(&LAST_PATH, pointer)?;
        let rest_of_function = self.code[self.range.end..].split("\n}").next()?;
        let outer = if function == "cudaHostRegister" {
            None
        } else if !pointer.contains('&') {
            in_caller(&ADDRESS_OF).or_else(|| in_caller(&FIRST_ARGUMENT))
        } else if rest_of_function.contains(&format!("return {name};")) {
            in_caller(&ASSIGNED)
        } else {
            None
        };
        Some(outer.unwrap_or(name))
    }
}

fn is_word(symbol: char) -> bool {
    symbol.is_alphanumeric() || symbol == '_'
}

/// Whether a local variable that was just assigned is not read in the rest of its function.
fn is_never_read(target: &str, after: &str) -> bool {
    let name = target.rsplit(|symbol| !is_word(symbol)).next().unwrap_or_default();
    let declaration = format!("cudaError_t {name}");
    let function = target.rsplit("\n}").next().unwrap_or_default();
    let is_local = function.find(&declaration).is_some_and(|at| function[..at].contains('{'));
    // A loop may read it on an earlier line, and a macro under another name.
    let uses = |text: &str| {
        let mentions =
            text.match_indices(name).map(|(at, _)| (&text[..at], &text[at + name.len()..]));
        mentions
            .filter(|(before, after)| !before.ends_with(is_word) && !after.starts_with(is_word))
            .map(|(_, after)| after.trim_start())
            .any(|after| after.starts_with("==") || !(after.is_empty() || after.starts_with('=')))
    };
    let earlier = function.split_once(&declaration).map_or("", |(_, rest)| rest);
    is_local && !uses(earlier) && !uses(after.split("\n}").next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::BlankedSource;

    fn discards(body: &str) -> bool {
        let code = BlankedSource::new(&format!("int main() {{\n{body}\n}}\n"));
        code.statement(2).unwrap().discards_status("cudaFree")
    }

    #[test]
    fn a_status_is_discarded_only_where_nothing_can_look_at_it() {
        for body in [
            "cudaFree(p);",
            "if (p) cudaFree((void*)p); // check(cudaFree(p))",
            "cudaFree(\n  p);",
            "cudaError_t status = cudaFree(p);\nstatus = cudaFree(q);",
        ] {
            assert!(discards(body), "{body}");
        }
        for body in [
            "CHECK(cudaFree(p));",
            "cudaCheck(\n  cudaFree(p));",
            "if (cudaFree(p) != cudaSuccess) abort();",
            "return cudaFree(p);",
            "RELEASE(p);",
            "cudaError_t status = cudaFree(p);\nif (status) abort();",
            "global_status = cudaFree(p);",
        ] {
            assert!(!discards(body), "{body}");
        }
    }

    #[test]
    fn a_buffer_takes_the_name_that_the_program_uses() {
        let cases = [
            ("cudaMalloc((void **)&d_x, n * sizeof(float));", "", Some("d_x")),
            (
                "CHECK(cudaMalloc(reinterpret_cast<void**>(&(plan[i].in)), n));",
                "",
                Some("plan[i].in"),
            ),
            ("cudaMalloc(out, n);", "allocate(&d_sums, 4);", Some("d_sums")),
            ("cudaMalloc(&p, n); \nreturn p;", "float* d_in = allocate(4);", Some("d_in")),
            ("thrust::device_vector<int> keys(n);", "", Some("keys")),
            ("float sum = thrust::reduce(x.begin(), x.end());", "", None),
        ];
        for (own, caller, name) in cases {
            let [own, caller] = [own, caller].map(BlankedSource::new);
            let found = own.statement(1).unwrap().buffer_name("cudaMalloc", caller.statement(1));
            assert_eq!(found.as_deref(), name);
        }
    }
}
