//! PTX text to a decoded program.

use crate::source::Span;

/// Why PTX cannot be simulated. Neither is a fault of the kernel.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("line {line} of the PTX is malformed: {message}")]
    Syntax { line: u32, message: String },
    #[error("the simulator does not support `{what}`{}", .span.as_ref().map(|span| format!(", used at {span}")).unwrap_or_default())]
    Unsupported { what: String, span: Option<Span> },
    #[error("the PTX has no kernel named `{0}`")]
    NoSuchKernel(String),
}

/// A parsed PTX file. Each kernel is decoded when it is first launched.
#[derive(Debug)]
pub struct Module {
    text: String,
    entries: Vec<Entry>,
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
    pub span: Option<Span>,
}

impl Module {
    pub fn parse(text: impl Into<String>) -> Result<Module, Error> {
        Ok(Module { text: text.into(), entries: Vec::new() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }
}
