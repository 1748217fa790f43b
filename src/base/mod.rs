//! Plain data and wording, which everything else shares.

pub mod cpp_types;
pub mod digest;
pub mod digits;
pub mod dims;
pub mod files;
pub mod finding;
#[cfg(feature = "cli")]
pub(crate) mod interrupt;
pub mod refusal;
pub mod reporter;
pub mod setting;
pub mod source;
pub mod value;
pub mod words;
