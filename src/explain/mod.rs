//! The explanations that `lab explain` and the book share.
