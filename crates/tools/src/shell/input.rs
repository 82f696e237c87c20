//! Operands and stdin, as one stream of records and words.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
};

use aiprof_core::{
    ndjson::{Item, Reader},
    record::Record,
};
use anyhow::{Context, anyhow};

use super::{Exit, messages};

/// A record or word, and where it came from.
#[derive(Debug)]
pub struct Input {
    pub item: Item,
    /// Such as "stdin, line 3", for messages.
    pub origin: String,
}

/// A tool's input. What cannot be read is reported, and the rest follows.
pub struct Inputs(Box<dyn Iterator<Item = Input> + Send>);

impl Inputs {
    /// For a tool whose operands are IDs or paths. `takes` says what it takes, for when it is given nothing.
    pub fn words(operands: &[String], takes: &str) -> anyhow::Result<Inputs> {
        Self::expand(operands, takes, |word| {
            Inputs(Box::new(std::iter::once(Input { item: Item::Word(word), origin: "the command line".into() })))
        })
    }

    /// For a tool whose operands are files of records.
    pub fn files(operands: &[String], takes: &str) -> anyhow::Result<Inputs> {
        Self::expand(operands, takes, |path| match File::open(&path).with_context(|| format!("cannot open {path}")) {
            Ok(file) => Inputs::read(path, file),
            Err(error) => {
                messages::fail(&error);
                Inputs(Box::new(std::iter::empty()))
            }
        })
    }

    pub fn stdin() -> Inputs {
        Inputs::read("stdin".into(), io::stdin())
    }

    /// Only the records, with an error for each line that is none.
    pub fn records(self) -> impl Iterator<Item = Record> + Send {
        self.filter_map(|Input { item, origin }| match item {
            Item::Record(record) => Some(record),
            Item::Word(_) => {
                messages::fail(&anyhow!("{origin}: not a JSON record; pipe in what another ai-* tool writes"));
                None
            }
        })
    }

    fn expand(operands: &[String], takes: &str, open: fn(String) -> Inputs) -> anyhow::Result<Inputs> {
        if !operands.is_empty() {
            let open = move |operand| if operand == "-" { Inputs::stdin() } else { open(operand) };
            return Ok(Inputs(Box::new(Vec::from(operands).into_iter().flat_map(open))));
        }
        if io::stdin().is_terminal() {
            return Err(Exit::Usage(format!("nothing to work on: give it {takes}; --help has examples")).into());
        }
        Ok(Inputs::stdin())
    }

    fn read(name: String, source: impl Read + Send + 'static) -> Inputs {
        Inputs(Box::new(Reader::new(source).filter_map(move |read| match read {
            Ok((line, item)) => Some(Input { item, origin: format!("{name}, line {line}") }),
            Err(error) => {
                messages::fail(&anyhow!("{name}, {error}"));
                None
            }
        })))
    }
}

impl Iterator for Inputs {
    type Item = Input;

    fn next(&mut self) -> Option<Input> {
        self.0.next()
    }
}
