//! Reads the data files that users bring.
