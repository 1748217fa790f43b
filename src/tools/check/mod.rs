//! Works out how to launch a stranger's kernel, and hands that launch to the one search.
//!
//! `subject` compiles the file, and `examination` takes each of its kernels in turn. `infer` makes
//! a `LaunchSpec` of it, and lists each `guess` that went into that. An `attempt` searches that
//! launch, and `retry` makes others where the outcome could hang on a guess. If it does, the answer
//! is [`Unclear`] and never a finding.

mod attempt;
mod candidate;
mod error;
mod examination;
mod guess;
mod infer;
mod names;
pub mod page;
mod report;
mod request;
mod retry;
mod signature;
mod source;
mod subject;
pub mod summary;
mod templates;
mod variables;

pub use error::{Error, Unclear};
pub use examination::{Examination, SkipReason, Skipped, examine};
pub use report::KernelReport;
pub use request::CheckRequest;
pub use subject::{Subject, has_main};
