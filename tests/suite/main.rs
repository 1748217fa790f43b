//! The integration tests, in one binary so that they link once.
#![cfg(feature = "cli")]

mod architecture;
mod arrays;
mod book;
mod check;
mod clang;
mod commands;
mod conformance;
mod counters;
#[cfg(target_os = "linux")]
mod exec;
mod exercises;
mod gpu;
mod input;
mod labs;
mod pictures;
mod recorded;
mod simulator;
mod support;
mod tuned;
mod verdicts;
mod working;
