//! The tuned kernels, `lab bench`, and the figures that the book takes from its recording.

#[cfg(feature = "gpu")]
mod bench;
mod cases;
#[cfg(feature = "gpu")]
mod chapter;
#[cfg(feature = "gpu")]
mod hardware;
mod simulated;
