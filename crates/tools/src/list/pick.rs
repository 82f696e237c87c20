//! `--pick`: choosing from a listing at a prompt.

use std::collections::BTreeSet;

use aiprof_core::record::Record;
use anyhow::bail;

use crate::azure::prompt::Terminal;

pub fn choose(mut terminal: Terminal, records: Vec<Record>) -> anyhow::Result<Vec<Record>> {
    let rows: Vec<[String; 4]> = records.iter().map(cells).collect();
    let [a, b, c] = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for (number, [first, second, third, last]) in (1..).zip(&rows) {
        terminal.show(&format!("{number:>3}  {first:a$}  {second:b$}  {third:c$}  {last}"))?;
    }
    loop {
        let answer = terminal.ask("Which? (such as 1, or 2 4-6, or all; Enter for none)")?;
        if answer.is_empty() {
            bail!("nothing was picked");
        }
        match numbers(&answer, records.len()) {
            Some(picked) => {
                return Ok((1..).zip(records).filter(|(at, _)| picked.contains(at)).map(|(_, it)| it).collect());
            }
            None => terminal.show(&format!("Give numbers from 1 to {}.", records.len()))?,
        }
    }
}

fn cells(record: &Record) -> [String; 4] {
    let time = |time: Option<jiff::Timestamp>| time.map(|time| format!("{time:.0}"));
    let cells = match record.clone() {
        Record::Trace(it) => [time(it.trigger_time), it.role_name, it.role_instance, it.format],
        Record::Request(it) => {
            [time(it.timestamp), it.duration_ms.map(|ms| format!("{ms:>6.0} ms")), it.role_instance, it.operation]
        }
        Record::Insight(it) => [it.category, it.role_name, it.function, it.parent_function],
        Record::App(it) => [it.name, it.app_id, Some(String::new()), it.resource_id],
        _ => Default::default(),
    };
    cells.map(|cell| cell.unwrap_or_else(|| "-".into()))
}

fn numbers(answer: &str, count: usize) -> Option<BTreeSet<usize>> {
    if answer == "all" {
        return Some((1..=count).collect());
    }
    let mut picked = BTreeSet::new();
    for part in answer.split([',', ' ']).filter(|part| !part.is_empty()) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let [first, last] = [first, last].map(|text| text.parse().ok().filter(|number| (1..=count).contains(number)));
        picked.extend(first?..=last.filter(|_| first <= last)?);
    }
    (!picked.is_empty()).then_some(picked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_numbers_and_ranges_from_the_list() {
        assert_eq!(numbers("4-5, 1 1", 5), Some([1, 4, 5].into()));
        for answer in ["0", "6", "3-2", "1-", "x", ","] {
            assert_eq!(numbers(answer, 5), None, "{answer}");
        }
    }
}
