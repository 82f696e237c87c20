//! What the tools that call Azure share.
