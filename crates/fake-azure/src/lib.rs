//! A loopback test double for the Azure services.
