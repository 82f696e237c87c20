//! Seeded property tests of the decoders. They call the library, since a process for each case would be slow.

use std::{path::Path, sync::LazyLock};

use aiprof_trace::{Format, Options, Trace};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::{damage::zip_of, etl, event_pipe};
use crate::synthetic::{
    etl::{Etl, Stacks},
    nettrace::Layout,
};

pub static SEEDS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let nettrace =
        |version, compressed| event_pipe::one_request().bytes(Layout { version, compressed, ..Layout::default() });
    let mut compressed = Etl::new(4, Stacks::Keyed);
    compressed.compressed = true;
    let etls = [etl::one_request(Etl::new(8, Stacks::Inline), &etl::SOURCES), etl::one_request(compressed, &["sdk"])];
    let mut seeds = vec![nettrace(4, true), nettrace(5, false), nettrace(6, true), nettrace(6, false)];
    seeds.push(zip_of(&[("a", &seeds[0])]));
    seeds.push(event_pipe::motionless_threads(0.05).bytes(Layout { version: 4, ..Layout::default() }));
    seeds.extend(etls);
    seeds
});

fn read(bytes: &[u8]) -> Option<Trace> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Trace::read(file.path(), &Options::default()).ok()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 600, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_bytes_never_give_a_request_more_await_than_wall_time(
        seed: Index,
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..6),
    ) {
        let mut bytes = seed.get(&SEEDS).clone();
        changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        let Some(mut trace) = read(&bytes) else { return Ok(()) };
        for process in trace.summary().processes {
            trace.process_profile(process.pid);
        }
        for request in trace.requests().cloned().collect::<Vec<_>>() {
            let profile = trace.request_profile(&request).unwrap();
            prop_assert!(profile.await_ms.unwrap() <= profile.wall_ms + 0.1);
            prop_assert!(profile.nodes[0].total_ms >= profile.wall_ms - 0.1);
        }
    }

    #[test]
    fn a_longer_start_of_a_file_never_holds_fewer_events(seed: Index, cuts: [Index; 2]) {
        let bytes = seed.get(&SEEDS);
        let mut lengths = cuts.map(|cut| cut.index(bytes.len() + 1));
        lengths.sort_unstable();
        let [fewer, more] = lengths.map(|length| read(&bytes[..length]).map_or(0, |mut trace| trace.summary().total_events));
        prop_assert!(fewer <= more);
    }
}

/// Writes the built traces to `AIPROF_FUZZ_SEEDS`, for the fuzzer to start from.
#[test]
fn the_built_traces_are_whole() {
    for (index, bytes) in SEEDS.iter().enumerate() {
        let trace = read(bytes).unwrap();
        assert_eq!(trace.partial(), None);
        let format = if trace.format() == Format::Etl { "etl" } else { "nettrace" };
        if let Some(folder) = std::env::var_os("AIPROF_FUZZ_SEEDS") {
            std::fs::write(Path::new(&folder).join(format).join(format!("seed-{index}")), bytes).unwrap();
        }
    }
}
