//! Executes decoded PTX a warp at a time, and tells an observer what happened.
