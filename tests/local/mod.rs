//! Analysing trace files.
