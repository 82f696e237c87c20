//! Sign-in, one HTTP policy, and a client for each Azure service.
