//! Order statistics over durations.

/// The value below which `percent` of `sorted` lies, interpolated between its neighbours.
pub fn percentile(sorted: &[f64], percent: f64) -> Option<f64> {
    let rank = sorted.len().checked_sub(1)? as f64 * percent / 100.0;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    Some(below + (above - below) * rank.fract())
}

/// Rounds to the microsecond, which is finer than any trace measures and keeps records short.
pub fn round_ms(ms: f64) -> f64 {
    (ms * 1000.0).round() / 1000.0 + 0.0 // the addition turns -0 into 0
}
