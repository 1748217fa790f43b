//! Standard output and progress bars.
