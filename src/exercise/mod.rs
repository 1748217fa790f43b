//! Exercises, their workspace and their grading.
