//! PTX text to a decoded program, and what can be told from that without running it.
//!
//! Addresses are laid out here, since decoding turns those of shared arrays into constants.

mod access;
mod decode;
mod dependence;
mod effects;
mod facts;
mod influence;
mod intent;
mod lexer;
mod lift;
mod loops;
mod names;
pub mod op;
mod parser;
mod places;
mod plain;
pub mod program;
mod spellings;
mod syntax;
mod targets;
mod usage;

use std::sync::{Arc, OnceLock};

pub use decode::OTHER_OPCODES;
pub use facts::{Facts, ParamUse};
pub use influence::Influence;
pub use lexer::{escape, unescape};
pub use loops::deciding_registers;
use program::Program;
use serde::{Deserialize, Serialize};
pub use spellings::{Spelling, supported_mnemonics};
pub use syntax::{Datum, StateSpace, Variable};
pub use targets::AccessUse;
pub use usage::{Usage, takes_numbers};

use crate::base::source::Span;

/// Why PTX cannot be simulated. Neither is a fault of the kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    #[error("line {line} of the PTX is malformed: {message}")]
    Syntax { line: u32, message: String },
    #[error("the simulator does not support `{what}`{}", used_at(.span))]
    Unsupported { what: String, span: Option<Span> },
    #[error("the PTX has no kernel named `{0}`")]
    NoSuchKernel(String),
}

fn used_at(span: &Option<Span>) -> String {
    span.as_ref().map(|span| format!(", used at {span}")).unwrap_or_default()
}

/// A parsed PTX file. Each kernel is decoded when it is first launched.
#[derive(Debug)]
pub struct Module {
    text: String,
    entries: Vec<Entry>,
    syntax: syntax::File,
    programs: Vec<OnceLock<Result<Arc<Program>, Error>>>,
}

/// A kernel's signature.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The name in the PTX, usually mangled.
    pub symbol: String,
    /// The name in the source, with namespaces and template arguments: `ns::sum<float, 256u>`.
    pub name: String,
    /// The C++ parameter types, such as `float const*`; `None` for an `extern "C"` kernel.
    pub cpp_params: Option<Vec<String>>,
    /// Each parameter's size in bytes.
    pub param_sizes: Vec<usize>,
    /// The limit set by `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// Whether it has a fence or an atomic whose scope takes in the host.
    pub has_system_scope: bool,
    pub span: Option<Span>,
}

impl Module {
    pub fn parse(text: impl Into<String>) -> Result<Module, Error> {
        let text = text.into();
        let syntax = parser::parse(&text)?;
        let entries: Vec<Entry> = syntax.kernels().map(|(_, kernel)| Entry::of(kernel)).collect();
        let programs = entries.iter().map(|_| OnceLock::new()).collect();
        Ok(Module { text, entries, syntax, programs })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// A function's position in the module plus one; null for an unknown one.
    pub fn function_address(&self, symbol: &str) -> u64 {
        self.syntax.function(symbol).map_or(0, |index| index as u64 + 1)
    }

    /// The variables declared outside any function.
    pub fn variables(&self) -> &[Variable] {
        &self.syntax.variables
    }

    /// The source of the instruction on a line of the PTX.
    pub fn source_of(&self, line: u32) -> Option<&Span> {
        let mut lines = self.syntax.functions.iter().flat_map(syntax::Function::lines);
        let place = lines.find(|known| known.number == line)?.place;
        Some(&self.syntax.places.get(place)?.as_ref()?.span)
    }

    /// The decoded form of `entries()[index]`.
    pub fn program(&self, index: usize) -> Result<Arc<Program>, Error> {
        let decode = || {
            let (function, _) =
                self.syntax.kernels().nth(index).expect("one program for each kernel");
            decode::decode(&self.syntax, function, self.entries[index].clone()).map(Arc::new)
        };
        self.programs[index].get_or_init(decode).clone()
    }
}

impl Entry {
    fn of(kernel: &syntax::Function) -> Entry {
        Entry {
            symbol: kernel.name.clone(),
            name: names::function_name(&kernel.name),
            cpp_params: names::parameter_types(&kernel.name),
            param_sizes: kernel.params.iter().map(|param| param.bytes).collect(),
            max_threads: kernel.max_threads,
            has_system_scope: kernel
                .lines()
                .any(|line| line.mnemonic.split('.').any(|part| part == "sys")),
            span: kernel.span.clone(),
        }
    }
}
