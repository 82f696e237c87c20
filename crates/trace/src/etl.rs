//! ETW traces.

pub fn is_etl(_: &[u8]) -> bool {
    false
}
