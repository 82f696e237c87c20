//! Reads any bytes as a trace, and builds all that can be built from it.

#![no_main]

use aiprof_trace::{Options, Trace};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Ok(mut trace) = Trace::read(file.path(), &Options::default()) else { return };
    for process in trace.summary().processes {
        trace.process_profile(process.pid);
    }
    for request in trace.requests().cloned().collect::<Vec<_>>() {
        trace.request_profile(&request);
    }
});
