//! The seven labs: their inputs, references, host drivers and defects.
