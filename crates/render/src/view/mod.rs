//! What there is to say about each kind of record, in no format.

pub mod change;
pub mod flame;
pub mod lists;
pub mod outline;
pub mod profile;
pub mod status;
pub mod summary;
pub mod table;
pub mod units;
