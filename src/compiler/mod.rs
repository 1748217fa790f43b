//! Finds, installs and runs nvcc.

/// There is no working compiler. The message says what to type.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);
