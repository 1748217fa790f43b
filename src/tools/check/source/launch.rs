//! The file's own launches of a kernel: `name<<<grid, block, shared>>>(arguments)`.

use super::constants::NameScope;
use super::definitions::Definition;
use super::guards::Approach;
use super::tokens::CppSource;
use crate::base::dims::Dims;
use crate::compiler::lexer::{CppToken, enclosed, items, opening};
use crate::input::Number;

/// Values for some of a kernel's parameters, by position. A launch is read as if the variables
/// that it passes for them had these values.
pub type Given = [(usize, Number)];

#[derive(Clone, Copy)]
pub struct LaunchSite<'a> {
    program: &'a CppSource,
    position: usize,
    configuration: &'a [CppToken],
    arguments: &'a [CppToken],
}

/// What stands between the angle brackets. `None` where the source does not settle it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Configuration {
    pub grid: Option<Dims>,
    pub block: Option<Dims>,
    pub shared: Option<usize>,
}

impl CppSource {
    pub fn sites(&self, kernel: &Definition) -> Vec<LaunchSite<'_>> {
        let tokens = &self.tokens[..];
        let site = |position: usize| {
            let is_template = tokens[position - 1].text.starts_with('>');
            let after = if is_template { opening(tokens, position - 1)? } else { position };
            tokens[..after].last().filter(|name| name.text == kernel.name)?;
            let end = (position..tokens.len()).find(|&at| tokens[at] == ">>>")?;
            let configuration = &tokens[position + 1..end];
            let arguments = enclosed(tokens, end + 1)?;
            let site = LaunchSite { program: self, position, configuration, arguments };
            (items(arguments, false).len() == kernel.params.len()).then_some(site)
        };
        (1..tokens.len()).filter(|&at| tokens[at] == "<<<").filter_map(site).collect()
    }
}

impl<'a> LaunchSite<'a> {
    pub fn line(&self) -> u32 {
        self.program.tokens[self.position].line
    }

    fn scope(&self, given: &Given) -> NameScope<'a> {
        let named = given.iter().filter_map(|&(param, value)| Some((self.variable(param)?, value)));
        let scope = NameScope::new(self.program, self.position);
        named.fold(scope, |scope, (name, value)| scope.binding(name, value))
    }

    /// The variable that is passed for `param`, if nothing is done to it first.
    pub fn variable(&self, param: usize) -> Option<&'a str> {
        match items(self.arguments, false).get(param)? {
            [name] if name.is_name() => Some(&name.text),
            _ => None,
        }
    }

    pub fn configuration(&self, given: &Given) -> Configuration {
        let parts = items(self.configuration, false);
        let dims = |index: usize| self.scope(given).dims(parts.get(index)?);
        let shared = match parts.get(2) {
            Some(bytes) => self.scope(given).integer(bytes).and_then(|bytes| bytes.try_into().ok()),
            None => Some(0),
        };
        Configuration { grid: dims(0), block: dims(1), shared }
    }

    pub fn argument(&self, param: usize, given: &Given) -> Option<Number> {
        self.scope(given).number(items(self.arguments, false).get(param)?)
    }

    pub fn approach(&self) -> Approach<'a> {
        Approach::to(&self.program.tokens, self.position)
    }

    /// False if a test on the way to it keeps the host from making it.
    pub fn is_reached(&self, given: &Given) -> bool {
        self.approach().conditions.into_iter().all(|(condition, holds)| {
            self.scope(given).integer(condition).is_none_or(|value| (value != 0) == holds)
        })
    }

    /// Whether the two have the same grid, block and numbers, as far as those can be read.
    pub fn is_like(&self, other: &LaunchSite) -> bool {
        let mut params = 0..items(self.arguments, false).len();
        self.configuration(&[]) == other.configuration(&[])
            && params.all(|param| self.argument(param, &[]) == other.argument(param, &[]))
    }

    /// Whether the block's size is a parameter of the function that launches.
    pub fn leaves_block_to_caller(&self) -> bool {
        let scope = self.scope(&[]);
        let block = items(self.configuration, false).get(1).and_then(|block| scope.dims(block));
        block.is_none() && scope.met_parameter()
    }

    /// Whether what is passed for `param` points into the middle of an array.
    pub fn passes_offset(&self, param: usize) -> bool {
        let argument = items(self.arguments, false).get(param).copied().unwrap_or_default();
        argument.iter().any(|token| *token == "+" || *token == "&")
    }

    /// The bytes that `cudaMalloc` gave the buffer that is passed for `param`.
    pub fn allocated(&self, param: usize, given: &Given) -> Option<usize> {
        let name = self.variable(param)?;
        let before = &self.program.tokens[..self.position];
        let allocates = |&at: &usize| before[at].is_any(&["cudaMalloc", "cudaMallocManaged"]);
        let mut calls = (0..before.len()).rev().filter(allocates);
        let bytes = calls.find_map(|at| match items(enclosed(before, at + 1)?, false)[..] {
            [pointer, bytes, ..] if pointer.iter().any(|token| *token == name) => Some(bytes),
            _ => None,
        })?;
        self.scope(given).integer(bytes)?.try_into().ok()
    }

    /// Whether the buffer passed for `param` comes straight from `cudaMalloc`, with nothing between
    /// that could have written it.
    pub fn passes_fresh_memory(&self, param: usize) -> bool {
        let Some(name) = self.variable(param) else { return false };
        let before = &self.program.tokens[..self.position];
        let Some(last) = before.iter().rposition(|token| *token == name) else { return false };
        let mut statement = before[..last].iter().rev().take_while(|token| **token != ";");
        let is_allocation = statement.any(|token| *token == "cudaMalloc");
        // A global may be cleared in another function, and a call may hide anything in a macro.
        let is_same_function =
            Approach::to(&self.program.tokens, last).function == self.approach().function;
        let mut block = before[..last].iter().rev().take_while(|token| **token != "{");
        let is_declared_here = block.any(|token| *token == name);
        let in_macro = self.program.macros.values().flat_map(|m| &m.body).any(|t| *t == name);
        is_allocation && is_declared_here && is_same_function && !in_macro
    }
}

#[cfg(test)]
mod tests {
    use super::{Configuration, CppSource, Number};
    use crate::compiler::{CompileOptions, Unit};

    fn read(host: &str) -> CppSource {
        let source = format!("__global__ void k(float* in, int n) {{ int threads = 7; }}\n{host}");
        CppSource::read(&Unit::from_text("k.cu", source), &CompileOptions::default())
    }

    fn launch(host: &str) -> Configuration {
        let program = read(host);
        program.sites(&program.definitions()[0])[0].configuration(&[])
    }

    #[test]
    fn constants_are_followed_through_macros_variables_and_functions() {
        let found = launch(
            "#define UP(a, b) (((a) + (b) - 1) / (b))
             #if CUDART_VERSION < 9000 || defined(LEGACY)
             typedef float real;
             #else
             typedef double real;
             #endif
             const int n = 1 << 10;
             void other(int n) { n = 3; }
             int hundreds(float count) { return ceil(count / 100.0); }
             int main(int argc, char** argv) {
                 int width = 32;
                 if (argc > 1) width = atoi(argv[1]);
                 if (width > 8) { width = 16; } else width = 4;
                 dim3 block(width, 6), grid((int)hundreds(n), UP(n, block.y));
                 k << <grid, block, block.x * sizeof(real)>> > (in, n); // k<<<1, 1>>>(in, n);
             }",
        );
        assert_eq!(found.grid, "11x171".parse().ok());
        assert_eq!(found.block, "16x6".parse().ok());
        assert_eq!(found.shared, Some(128));
    }

    #[test]
    fn the_tests_on_the_way_to_a_launch_are_evaluated() {
        for (host, reached) in [
            ("if (n > 256) @", [false, false, true]),
            ("if (256 < n && ready()) { @ }", [false, false, true]),
            ("if (n > 256 || ready()) @", [true; 3]),
            ("if (n % 4) slow(); else for (;;) @", [false, true, true]),
            ("assert(n <= 256 && \"too long\"); @", [true, true, false]),
            ("if (!in || n < 2) { puts(in); return; } @", [false, true, true]),
            ("if (n > 256) { if (in) puts(in); exit(1); } @", [true, true, false]),
            ("if (n > 256) { if (in) return; } CHECK_EQ(n % 4, 0); @", [true; 3]),
        ] {
            let host = host.replace('@', "k<<<1, 32>>>(in, n);");
            let program = read(&format!("void f(int n) {{ {host} }}"));
            let site = program.sites(&program.definitions()[0])[0];
            let at = |n| site.is_reached(&[(1, Number::Integer(n))]);
            assert_eq!([1, 256, 260].map(at), reached, "{host}");
        }
    }

    #[test]
    fn what_may_have_changed_is_unknown() {
        for host in [
            "void f(int threads) {",
            "void f() { int threads = 8; if (big) threads = 16;",
            "void f() { int threads = 8; if (big) { threads = 16; }",
            "void f() { int threads = 8; threads *= 2;",
            "void f() { int threads = 8; choose(&threads);",
            "void f() { dim3 threads(8); threads.y = 2;",
            "void f() { int threads = 8 / 0;",
            "void f() { int threads = 0; choose(threads);",
            "#define threads threads\nvoid f() {",
            "#define TWO 1 + 1\nvoid f() { int threads = 4 * TWO;",
        ] {
            let found = launch(&format!("{host} k<<<1, threads>>>(in, 1); }}"));
            assert_eq!(found.block, None, "{host}");
        }
    }
}
