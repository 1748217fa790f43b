//! Runs the binary as a user would.
