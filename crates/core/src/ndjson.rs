//! Reading and writing streams of records.

use std::{
    borrow::Cow,
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{profile::check_tree, record::Record};

/// The longest line or JSON value that is read. The profiles of a large trace, as one array, take a tenth of it.
const MAX_VALUE_BYTES: usize = 1 << 30;

/// Writes one record as one line.
pub fn write(mut out: impl Write, record: &Record) -> io::Result<()> {
    serde_json::to_writer(&mut out, record)?;
    out.write_all(b"\n")
}

/// One thing read from a stream or a command line.
#[derive(Debug)]
pub enum Item {
    Record(Record),
    /// Text that is not JSON, such as an ID or a path.
    Word(String),
}

/// A part of the input that could not be read. It never quotes the input, which may hold a token.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ReadError {
    pub line: usize,
    problem: String,
}

/// Reads records one to a line, pretty-printed or in arrays, and carries on after a broken one.
///
/// Each item comes with the number of the line on which its value starts, and as soon as that value ends.
pub struct Reader<'a> {
    input: Box<dyn BufRead + Send + 'a>,
    line_number: usize,
    /// A line that was read while looking for the end of a value, and that starts the next one.
    held_back: Option<String>,
    ready: VecDeque<Result<(usize, Item), ReadError>>,
}

impl<'a> Reader<'a> {
    pub fn new(input: impl Read + Send + 'a) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let input = Box::new(BufReader::with_capacity(1 << 16, text));
        Reader { input, line_number: 0, held_back: None, ready: VecDeque::new() }
    }

    fn next_line(&mut self) -> Result<Option<String>, String> {
        if let Some(line) = self.held_back.take() {
            return Ok(Some(line));
        }
        let mut line = String::new();
        self.line_number += 1;
        let problem = match self.input.by_ref().take(MAX_VALUE_BYTES as u64).read_line(&mut line) {
            Ok(0) => return Ok(None),
            Ok(MAX_VALUE_BYTES) => "it is longer than the limit of 1 GiB; give one record to a line".into(),
            Ok(_) => return Ok(Some(line)),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                "this is not UTF-8 text; records are JSON, and a trace file goes to ai-hotpath as an operand".into()
            }
            Err(error) => error.to_string(),
        };
        self.input = Box::new(io::empty());
        Err(problem)
    }

    /// Adds lines to `value` until its brackets close, or until a line shows that they never will.
    fn complete(&mut self, value: &mut String) -> Result<(), String> {
        let mut depth = bracket_balance(value);
        let in_array = value.starts_with('[');
        while depth > 0 && value.len() < MAX_VALUE_BYTES {
            let Some(line) = self.next_line()? else { break };
            // Pretty-printers indent what is nested, so an unindented object, ID or path is the next item.
            if !in_array && line.starts_with(|c: char| c.is_alphanumeric() || "{/.".contains(c)) {
                self.held_back = Some(line);
                break;
            }
            depth += bracket_balance(&line);
            value.push_str(&line);
        }
        Ok(())
    }

    fn read_value(&mut self, text: &str) -> Result<(), String> {
        let line = self.line_number;
        if let Some(record) = own_kind(text).and_then(|kind| parse_record(kind, text).ok()) {
            self.ready.push_back(Ok((line, Item::Record(record))));
            return Ok(());
        }
        let mut text = text.to_owned();
        self.complete(&mut text)?;
        // Members come in order, so each one's line is counted on from the one before.
        let (mut member_line, mut counted) = (line, 0);
        for value in serde_json::Deserializer::from_str(text.trim_end()).into_iter::<&RawValue>() {
            let members = value.and_then(|value| match value.get().starts_with('[') {
                true => serde_json::from_str(value.get()),
                false => Ok(vec![value]),
            });
            match members {
                Ok(members) => self.ready.extend(members.into_iter().map(|member| {
                    let start = member.get().as_ptr().addr() - text.as_ptr().addr();
                    member_line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
                    let line = member_line;
                    parse_member(member.get()).map(|item| (line, item)).map_err(|problem| ReadError { line, problem })
                })),
                Err(error) => {
                    let line = if error.is_eof() { line } else { line + error.line().saturating_sub(1) };
                    let problem = format!("broken JSON ({}); mend or remove the line", without_position(&error));
                    self.ready.push_back(Err(ReadError { line, problem }));
                }
            }
        }
        Ok(())
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<(usize, Item), ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            let outcome = self.next_line().transpose()?.and_then(|line| {
                // Files that were joined with `cat` keep their byte order marks.
                let text = line.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace());
                if text.starts_with(['{', '[', '"']) {
                    return self.read_value(text);
                }
                if !text.is_empty() {
                    self.ready.push_back(Ok((self.line_number, Item::Word(text.trim_end().into()))));
                }
                Ok(())
            });
            if let Err(problem) = outcome {
                return Some(Err(ReadError { line: self.line_number, problem }));
            }
        }
        self.ready.pop_front()
    }
}

/// The kind of a record as the tools write it, which saves a pass over the line.
fn own_kind(line: &str) -> Option<&str> {
    Some(line.strip_prefix(r#"{"kind":""#)?.split_once('"')?.0)
}

/// Brackets opened less brackets closed. No JSON string spans lines, so each line can be counted alone.
fn bracket_balance(line: &str) -> isize {
    let (mut depth, mut in_string, mut bytes) = (0, false, line.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    depth
}

fn parse_member(json: &str) -> Result<Item, String> {
    #[derive(Deserialize)]
    struct Kind<'a> {
        #[serde(borrow)]
        kind: Cow<'a, str>,
    }

    if let Ok(word) = serde_json::from_str(json) {
        return Ok(Item::Word(word));
    }
    match serde_json::from_str::<Kind>(json) {
        Ok(Kind { kind }) if json.starts_with('{') => parse_record(&kind, json).map(Item::Record),
        _ => Err("this JSON has no `kind`, so it is not a record; keep that field when filtering with jq".into()),
    }
}

fn parse_record(kind: &str, json: &str) -> Result<Record, String> {
    let record = Record::from_json(kind, json).map_err(|error| match kind.eq_ignore_ascii_case("token") {
        true => "not a valid token record; get a new one from ai-token".into(),
        false => {
            let field = field_before(json, &error).map(|field| format!("at `{field}`, ")).unwrap_or_default();
            format!("not a valid {kind} record ({field}{}); mend or remove it", without_position(&error))
        }
    })?;
    let checked = match &record {
        Record::Profile(profile) => profile.check(),
        Record::Change(change) => check_tree(&change.before_nodes).and(check_tree(&change.after_nodes)),
        _ => Ok(()),
    };
    checked.map_err(|problem| format!("not a valid {kind} record ({problem}); make it again"))?;
    Ok(record)
}

/// The field whose value an error is in. An error about a missing field names its own.
fn field_before<'a>(json: &'a str, error: &serde_json::Error) -> Option<&'a str> {
    let line = json.lines().nth(error.line().checked_sub(1)?).filter(|_| !error.to_string().starts_with("missing"))?;
    Some(line.get(..error.column())?.rsplit_once("\":")?.0.rsplit_once('"')?.1)
}

/// serde_json counts lines from the start of the value, which would contradict ours.
fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(text.as_str(), |(problem, _)| problem).into()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const APP: &str = r#"{"kind":"app","app_id":"a","resource_id":null,"name":"} \" [","mine":[1]}"#;

    fn read(input: &[u8]) -> Vec<String> {
        let spell = |item| match item {
            Ok((_, Item::Record(record))) => serde_json::to_string(&record).unwrap(),
            Ok((_, Item::Word(word))) => word,
            Err(ReadError { line, .. }) => format!("error on {line}"),
        };
        Reader::new(input).map(spell).collect()
    }

    #[test]
    fn every_layout_gives_the_same_records() {
        let value: serde_json::Value = serde_json::from_str(APP).unwrap();
        let utf16 = format!("\u{feff}{APP}\r\n{APP}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let layouts = [
            format!("\u{feff}{APP}\r\n\r\n\u{feff}{APP}").into_bytes(),
            format!("{value:#}\n{value:#}\n").into_bytes(),
            format!("[{APP},{APP}]").into_bytes(),
            format!("[\n{APP},\n{APP}\n]").into_bytes(),
            format!("{:#}", serde_json::json!([value, value])).into_bytes(),
            format!("{APP} {APP}").into_bytes(),
            utf16,
        ];
        for layout in layouts {
            assert_eq!(read(&layout), [APP, APP]);
        }
    }

    #[test]
    fn a_line_cut_anywhere_costs_only_itself() {
        for cut in 1..APP.len() {
            let input = format!("{APP}\n{}\n{APP}\nv1|x\n", &APP[..cut]);
            assert_eq!(read(input.as_bytes()), [APP, "error on 2", APP, "v1|x"], "cut at {cut}");
            assert_eq!(read(format!("{}\nv1|x", &APP[..cut]).as_bytes()), ["error on 1", "v1|x"], "cut at {cut}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn noise_never_hides_an_earlier_record(noise in r#"[{}\[\]",:\\\nak1 ]{0,40}"#) {
            prop_assert_eq!(&read(format!("{APP}\n{noise}").as_bytes())[0], APP);
        }
    }
}
