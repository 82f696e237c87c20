//! Folded stacks, as flamegraph.pl and inferno read them: frames parted by `;`, a space, and microseconds.

use std::io::{self, Write};

use aiprof_core::{profile::Merger, record::Record, text::printable};

use crate::{Renderer, view::units::microseconds};

/// Each stack starts with its operation, and appears once however many requests had it.
#[derive(Default)]
pub struct Folded(Merger);

impl Renderer for Folded {
    fn add(&mut self, record: Record, _: &mut dyn Write) -> io::Result<()> {
        if let Record::Profile(profile) = record {
            self.0.add(*profile);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        for profile in std::mem::take(&mut self.0).finish() {
            // The nodes are depth first, so the text so far always starts with the parent's stack.
            let (mut stack, mut ends) = (String::new(), Vec::new());
            for (node, ms) in profile.nodes.iter().zip(profile.own_ms()) {
                if let Some(parent) = node.parent {
                    stack.truncate(ends[parent]);
                    stack.push(';');
                }
                stack += &frame(&node.name);
                ends.push(stack.len());
                if ms > 0.0 {
                    writeln!(out, "{stack} {}", microseconds(ms))?;
                }
            }
        }
        Ok(())
    }
}

/// The format has no escapes. Readers take `#` for a comment, and a last word that is a number for a second count.
fn frame(name: &str) -> String {
    let name = printable(name.trim()).replace(';', ":").replace("# ", "#_");
    match name.rsplit_once(' ') {
        Some((words, number)) if number.parse::<f64>().is_ok() => format!("{words}_{number}"),
        _ if name.is_empty() => "_".into(),
        _ => name,
    }
}
