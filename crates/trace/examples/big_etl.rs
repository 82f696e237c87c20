//! Writes an ETL of about as many MiB as its argument says to stdout, for the benchmark. It has 1,000 distinct stacks.

#[path = "../../../tests/synthetic/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod synthetic;

use std::io::{self, Write};

use synthetic::etl::{Etl, Stacks};

fn main() -> io::Result<()> {
    let mebibytes: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).expect("usage: big_etl MIB");
    let names: Vec<String> = (0..30).map(|index| format!("Shop.Work.Step{index}")).collect();
    let (mut etl, mut written, mut ms) = (Etl::new(8, Stacks::Keyed), 0, 0);
    while written < mebibytes << 20 {
        for tid in 1..=2 {
            let choice = (ms as usize / 4 * 7 + tid as usize) % 1000;
            let digits = [choice % 10, 10 + choice / 10 % 10, 20 + choice / 100];
            let stack: Vec<&str> = (0..20).chain(digits).map(|index| &*names[index]).collect();
            etl.samples(ms..ms + 3, tid, &stack);
            etl.off_cpu(ms + 3..ms + 4, 0, tid, &stack);
        }
        (written, ms) = (written + etl.written.len(), ms + 4);
        io::stdout().write_all(&std::mem::take(&mut etl.written))?;
    }
    io::stdout().write_all(&etl.finish(ms))
}
