//! The reference pages name everything that the binary has.
