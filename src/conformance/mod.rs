//! Holds the simulator to a real GPU.
