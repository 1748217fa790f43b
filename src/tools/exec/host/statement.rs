//! Two questions about the text of a call: what it names its buffer, and whether it drops its status.
//!
//! Names are read from the text as it is written, and statuses from the text with its macros
//! expanded.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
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
/// Containers: `device_vector<float> x(n), y(n)`.
static DECLARED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:[^-]>\s|\),)\s*(\w+)\s*[({=]").unwrap());
static FIRST_ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"\(\s*({PATH})\s*,")).unwrap());

/// A source file with everything but its code blanked out.
pub struct BlankedSource {
    code: String,
    pub tokens: Vec<CppToken>,
}

/// The statements that touch one line.
#[derive(Clone)]
pub struct HostStatement<'a> {
    code: &'a str,
    tokens: &'a [CppToken],
    range: Range<usize>,
}

/// What tells apart the allocations on one line.
#[derive(Clone, Copy, Default)]
pub struct WhichCall<'a> {
    /// Its place among them, on its own line and on its caller's.
    pub ranks: [usize; 2],
    /// The variable that gets the pointer, or has a member that does.
    pub holder: Option<&'a str>,
}

impl WhichCall<'_> {
    /// The place of its name among those of a line. `level` is 1 for the caller's.
    fn choose(self, names: &[String], level: usize) -> Option<usize> {
        let is_holder =
            |&at: &usize| names[at].split(|symbol| !is_word(symbol)).next() == self.holder;
        match (0..names.len()).filter(is_holder).exactly_one() {
            Ok(only) => Some(only),
            Err(_) => Some(self.ranks[level].min(names.len().checked_sub(1)?)),
        }
    }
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
        let named = |is_call: &dyn Fn(usize) -> bool| -> Vec<_> {
            (first..end).filter(|&at| is_call(at)).filter_map(call).collect()
        };
        let own = named(&|at| tokens[at].is_any(&[function, alias]));
        // CUB returns the status of the calls that it makes, where Thrust throws.
        let is_cub = |at: usize| {
            self.code[tokens[at].bytes.clone()].starts_with("Device")
                && self.code[tokens[at].bytes.end..].trim_start().starts_with("::")
        };
        if own.is_empty() { named(&is_cub) } else { own }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.text().split(|symbol| !is_word(symbol)).any(|word| word == name)
    }

    pub fn discards_status(&self, function: &str) -> bool {
        let is_discarded = |(start, arguments): (usize, Range<usize>)| {
            let before = self.code[..start].trim_end().trim_end_matches("::").trim_end();
            let mut before = before.strip_suffix("cub").unwrap_or(before).trim_end();
            let mut after = self.code[arguments.end + 1..].trim_start();
            // Brackets that a macro puts around its argument, and that call nothing.
            while let (Some(open), Some(closed)) =
                (before.strip_suffix('('), after.strip_prefix(')'))
                && (!open.trim_end().ends_with(is_word) || open.trim_end().ends_with("else"))
            {
                (before, after) = (open.trim_end(), closed.trim_start());
            }
            after.strip_prefix(';').is_some_and(|after| match before.strip_suffix('=') {
                Some(target) => is_never_read(target.trim_end(), after),
                None if before.ends_with(')') => !ends_with_cast(before),
                None => before.ends_with([';', '{', '}']) || before.ends_with("else"),
            })
        };
        let calls = self.calls(function);
        !calls.is_empty() && calls.into_iter().all(is_discarded)
    }

    /// `caller` is the statement that called this one's function, which may be a mere wrapper.
    pub fn buffer_name(
        &self,
        function: &str,
        caller: Option<HostStatement>,
        which: WhichCall,
    ) -> Option<String> {
        let pick = |pattern: &Regex, text: &str, level| {
            let mut names: Vec<String> =
                pattern.captures_iter(text).map(|it| it[1].to_owned()).collect();
            which.choose(&names, level).map(|at| names.swap_remove(at))
        };
        let in_caller = |pattern: &Regex| pick(pattern, caller.as_ref()?.text(), 1);
        let pointers =
            self.calls(function).into_iter().filter_map(|(_, it)| self.code[it].split(',').next());
        let (pointers, mut names): (Vec<&str>, Vec<String>) = pointers
            .filter_map(|pointer| Some((pointer, LAST_PATH.captures(pointer)?[1].to_owned())))
            .unzip();
        let Some(chosen) = which.choose(&names, 0) else {
            let is_on_host =
                |part: &&str| part.contains("std::vector") || part.contains("host_vector");
            let others = self.text().split(';').filter(|part| !is_on_host(part)).join(";");
            return pick(&DECLARED, &others, 0).or_else(|| pick(&ADDRESS_OF, self.text(), 0));
        };
        let name = names.swap_remove(chosen);
        let rest_of_function = self.code[self.range.start..].split("\n}").next()?;
        let outer = if function == "cudaHostRegister" {
            None
        } else if !pointers[chosen].contains('&') {
            in_caller(&ADDRESS_OF).or_else(|| in_caller(&FIRST_ARGUMENT))
        } else if rest_of_function.contains(&format!("return {name};")) {
            in_caller(&ASSIGNED)
        } else {
            None
        };
        Some(outer.unwrap_or(name))
    }
}

/// Whether code ends with a cast that keeps a value, and not with `(void)` or the head of an `if`.
fn ends_with_cast(code: &str) -> bool {
    let Some((before, ty)) = code.strip_suffix(')').and_then(|code| code.rsplit_once('(')) else {
        return false;
    };
    ty.trim() != "void" && before.trim_end().ends_with(['=', '(', ',']) && !ty.contains(')')
}

fn is_word(symbol: char) -> bool {
    symbol.is_alphanumeric() || symbol == '_'
}

/// Whether a local variable that was just assigned is not read in the rest of its function.
fn is_never_read(target: &str, after: &str) -> bool {
    let name = target.rsplit(|symbol| !is_word(symbol)).next().unwrap_or_default();
    let function = target.rsplit("\n}").next().unwrap_or_default();
    let spellings = ["cudaError_t", "cudaError", "auto"].map(|ty| format!("{ty} {name}"));
    let Some(declaration) = spellings.into_iter().find(|it| function.contains(it)) else {
        return false;
    };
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
    use super::{BlankedSource, WhichCall};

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
            "do { (void)(cudaFree(p)); } while (0);",
            "cub::DeviceReduce::Sum(work, bytes, in, out, n);",
            "auto status = DeviceScan::InclusiveSum(work, bytes, in, out, n);",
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
            "failed = (int)cudaFree(p);",
            "check(cub::DeviceReduce::Sum(work, bytes, in, out, n));",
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
            let found = own.statement(1).unwrap().buffer_name(
                "cudaMalloc",
                caller.statement(1),
                WhichCall::default(),
            );
            assert_eq!(found.as_deref(), name);
        }
    }

    #[test]
    fn buffers_on_one_line_are_told_apart() {
        for (line, rank, holder) in [
            ("if (small) cudaMalloc(&a, 4); else cudaMalloc(&b, 400);", 0, Some("b")),
            ("cudaMalloc(&a, 4); cudaMalloc(&b, 4);", 1, None),
            ("thrust::device_vector<int> a(n), b(n);", 1, Some("result")),
        ] {
            let code = BlankedSource::new(line);
            let which = WhichCall { ranks: [rank, 0], holder };
            let found = code.statement(1).unwrap().buffer_name("cudaMalloc", None, which);
            assert_eq!(found.as_deref(), Some("b"), "{line}");
        }
    }
}
