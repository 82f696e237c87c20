//! Gzipped pprof. The kinds of time are sample types instead of leaves, so flat time lands on methods.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    iter,
};

use aiprof_core::{
    profile::{Frame, Merger, Profile},
    record::Record,
    text::printable,
};
use flate2::{Compression, write::GzEncoder};
use prost::Message;

use crate::{Renderer, numbering::Numbering, view::units::microseconds};

/// Ordered like `Cause::ALL`. The last also has time of no known kind, and is what viewers show first.
const SAMPLE_TYPES: [&str; 4] = ["cpu", "await", "blocked", "total"];

/// Samples are labelled with their operation, role and instance, and merged within those.
#[derive(Default)]
pub struct Pprof(BTreeMap<[Option<String>; 2], Merger>);

impl Renderer for Pprof {
    fn add(&mut self, record: Record, _: &mut dyn Write) -> io::Result<()> {
        if let Record::Profile(profile) = record {
            self.0.entry([profile.role_name.clone(), profile.role_instance.clone()]).or_default().add(*profile);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let profiles: Vec<Profile> = std::mem::take(&mut self.0).into_values().flat_map(Merger::finish).collect();
        let mut gzip = GzEncoder::new(out, Compression::default());
        gzip.write_all(&convert(&profiles).encode_to_vec())?;
        gzip.try_finish()
    }
}

fn convert(profiles: &[Profile]) -> proto::Profile {
    let mut strings = Numbering::default();
    let mut string = |text: &str| strings.number(printable(text).into_owned()) as i64;
    string("");
    let nanoseconds = |ms: f64| microseconds(ms).saturating_mul(1000);
    let sample_type = SAMPLE_TYPES.map(|name| proto::ValueType { r#type: string(name), unit: string("nanoseconds") });

    let (mut frames, mut sample) = (Numbering::<Frame>::default(), Vec::new());
    for profile in profiles {
        let nodes = &profile.nodes;
        let operation = Some(nodes[0].name.to_string());
        let labels = [("operation", &operation), ("role", &profile.role_name), ("instance", &profile.role_instance)];
        let label: Vec<_> = (labels.into_iter())
            .filter_map(|(key, value)| {
                value.as_ref().map(|value| proto::Label { key: string(key), str: string(value) })
            })
            .collect();
        // IDs start at 1, and a leaf has none.
        let mut id = |index: usize| frames.number(nodes[index].frame()) as u64 + 1;
        let ids: Vec<_> = (0..nodes.len()).map(|at| nodes[at].category.cause().is_none().then(|| id(at))).collect();
        for (index, ms) in profile.own_ms().into_iter().enumerate().filter(|(_, ms)| *ms > 0.0) {
            let mut value = vec![0, 0, 0, nanoseconds(ms)];
            if let Some(cause) = nodes[index].category.cause() {
                value[cause as usize] = nanoseconds(ms);
            }
            let location_id = iter::successors(Some(index), |&at| nodes[at].parent).filter_map(|at| ids[at]).collect();
            sample.push(proto::Sample { location_id, value, label: label.clone() });
        }
    }

    let function = (1..).zip(&frames.values).map(|(id, Frame { name, module, .. })| proto::Function {
        id,
        name: string(name),
        filename: string(module.as_deref().unwrap_or_default()),
    });
    let function: Vec<_> = function.collect();
    let location = |id| proto::Location { id, mapping_id: 1, line: vec![proto::Line { function_id: id }] };
    let start = profiles.iter().filter_map(|profile| profile.timestamp).min();
    proto::Profile {
        default_sample_type: sample_type[3].r#type,
        period_type: Some(proto::ValueType { r#type: string("wall"), unit: string("nanoseconds") }),
        sample_type: sample_type.into(),
        sample,
        // One mapping that has its functions keeps pprof from looking for a binary.
        mapping: vec![proto::Mapping { id: 1, filename: string("dotnet"), has_functions: true }],
        location: function.iter().map(|function| location(function.id)).collect(),
        function,
        time_nanos: start.and_then(|start| start.as_nanosecond().try_into().ok()).unwrap_or(0),
        duration_nanos: nanoseconds(profiles.iter().map(|profile| profile.wall_ms).sum()),
        string_table: strings.values,
    }
}

/// The parts of pprof's `profile.proto` that are written. An `int64` that names something indexes `string_table`.
mod proto {
    use prost::Message;

    #[derive(Message)]
    pub struct Profile {
        #[prost(message, repeated, tag = "1")]
        pub sample_type: Vec<ValueType>,
        #[prost(message, repeated, tag = "2")]
        pub sample: Vec<Sample>,
        #[prost(message, repeated, tag = "3")]
        pub mapping: Vec<Mapping>,
        #[prost(message, repeated, tag = "4")]
        pub location: Vec<Location>,
        #[prost(message, repeated, tag = "5")]
        pub function: Vec<Function>,
        #[prost(string, repeated, tag = "6")]
        pub string_table: Vec<String>,
        #[prost(int64, tag = "9")]
        pub time_nanos: i64,
        #[prost(int64, tag = "10")]
        pub duration_nanos: i64,
        #[prost(message, optional, tag = "11")]
        pub period_type: Option<ValueType>,
        #[prost(int64, tag = "14")]
        pub default_sample_type: i64,
    }

    #[derive(Message)]
    pub struct ValueType {
        #[prost(int64, tag = "1")]
        pub r#type: i64,
        #[prost(int64, tag = "2")]
        pub unit: i64,
    }

    #[derive(Message)]
    pub struct Sample {
        /// Innermost first.
        #[prost(uint64, repeated, tag = "1")]
        pub location_id: Vec<u64>,
        #[prost(int64, repeated, tag = "2")]
        pub value: Vec<i64>,
        #[prost(message, repeated, tag = "3")]
        pub label: Vec<Label>,
    }

    #[derive(Clone, Message)]
    pub struct Label {
        #[prost(int64, tag = "1")]
        pub key: i64,
        #[prost(int64, tag = "2")]
        pub str: i64,
    }

    #[derive(Message)]
    pub struct Mapping {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(int64, tag = "5")]
        pub filename: i64,
        #[prost(bool, tag = "7")]
        pub has_functions: bool,
    }

    #[derive(Message)]
    pub struct Location {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(uint64, tag = "2")]
        pub mapping_id: u64,
        #[prost(message, repeated, tag = "4")]
        pub line: Vec<Line>,
    }

    #[derive(Message)]
    pub struct Line {
        #[prost(uint64, tag = "1")]
        pub function_id: u64,
    }

    #[derive(Message)]
    pub struct Function {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(int64, tag = "2")]
        pub name: i64,
        #[prost(int64, tag = "4")]
        pub filename: i64,
    }
}
