//! A real GPU, through cudarc.
