//! Numbers and times as people read them.

use jiff::Timestamp;

/// What stands for a value that is not known.
pub const UNKNOWN: &str = "-";

/// "1,204".
pub fn grouped(number: u64) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// "1,204 requests".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Milliseconds without their unit, and with no more digits than matter.
pub fn number(ms: f64) -> String {
    match ms.abs() {
        0.0 => "0".into(),
        ..0.995 => format!("{ms:.2}"),
        ..99.95 => format!("{ms:.1}"),
        size => format!("{}{}", if ms < 0.0 { "-" } else { "" }, grouped(size.round() as u64)),
    }
}

pub fn ms(ms: f64) -> String {
    number(ms) + " ms"
}

/// "+12.0" or "-3.5".
pub fn signed(ms: f64) -> String {
    format!("{}{}", if ms > 0.0 { "+" } else { "" }, number(ms))
}

/// For formats that hold whole numbers. Every time in a tree is a whole number of these.
pub fn microseconds(ms: f64) -> i64 {
    (ms * 1000.0).round() as i64
}

pub fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole {
        share if !share.is_finite() => UNKNOWN.into(),
        share if share != 0.0 && share.abs() < 9.95 => format!("{share:.1}%"),
        share => format!("{share:.0}%"),
    }
}

pub fn bytes(count: u64) -> String {
    match count.checked_ilog(1024).unwrap_or(0) {
        0 => format!("{count} B"),
        power => {
            let prefix = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power as usize - 1];
            format!("{:.1} {prefix}B", count as f64 / 1024_f64.powi(power as i32))
        }
    }
}

/// In UTC, to the second.
pub fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

#[test]
fn numbers_keep_the_digits_that_matter() {
    let shown = [0.0, 0.256, 12.34, 99.96, 1204.4, -1234567.0].map(number);
    assert_eq!(shown, ["0", "0.26", "12.3", "100", "1,204", "-1,234,567"]);
    assert_eq!([percent(1.0, 0.0), percent(1.0, 40.0), percent(3.0, 2.0)], ["-", "2.5%", "150%"]);
    assert_eq!([0, 1023, 1536, u64::MAX].map(bytes), ["0 B", "1023 B", "1.5 KiB", "16.0 EiB"]);
}
