//! Trace files to profiles.
