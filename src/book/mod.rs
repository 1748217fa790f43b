//! Builds the book from the copy in the binary.
