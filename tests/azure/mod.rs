//! The tools that call Azure, against the fake.
