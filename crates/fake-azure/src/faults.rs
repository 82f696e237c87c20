//! Scripted failures.

use std::{ops::Range, sync::Arc};

use crate::{Call, Reply, World};

#[derive(Clone)]
pub enum Fault {
    /// Answers with this instead.
    Reply(Reply),
    /// Hangs up without an answer.
    Reset,
    /// Never answers.
    Stall,
    /// Hangs up after this many bytes of the body.
    CutAfter(usize),
    /// Falls silent after this many bytes of the body.
    StallAfter(usize),
    /// Sends a blob with the right length and the wrong bytes.
    Corrupt,
    /// Every token so far expires, just before the call is answered.
    ExpireTokens,
    /// Changes the world, just before the call is answered.
    Change(Arc<dyn Fn(&mut World) + Send + Sync>),
}

impl Fault {
    pub fn status(status: u16) -> Fault {
        Fault::Reply(Reply::error(status, "Scripted", "A scripted failure."))
    }

    pub fn change(change: impl Fn(&mut World) + Send + Sync + 'static) -> Fault {
        Fault::Change(Arc::new(change))
    }

    /// Every blob URL so far expires.
    pub fn expire_signatures() -> Fault {
        Fault::change(|world| world.signing_key += 1)
    }
}

struct Rule {
    pattern: String,
    seen: usize,
    /// Which of the matching calls meet the fault.
    hits: Range<usize>,
    fault: Fault,
}

#[derive(Default)]
pub struct Script {
    rules: Vec<Rule>,
    pub random: Option<(fastrand::Rng, f64, Vec<Fault>)>,
}

impl Script {
    pub fn add(&mut self, pattern: &str, hits: Range<usize>, fault: Fault) {
        self.rules.push(Rule { pattern: pattern.into(), seen: 0, hits, fault });
    }

    /// A call that meets one rule's fault is not seen by the rules after it.
    pub fn fault_for(&mut self, call: &Call) -> Option<Fault> {
        let scripted = self.rules.iter_mut().filter(|rule| call.matches(&rule.pattern)).find_map(|rule| {
            rule.seen += 1;
            rule.hits.contains(&(rule.seen - 1)).then(|| rule.fault.clone())
        });
        scripted.or_else(|| {
            let (rng, share, faults) = self.random.as_mut()?;
            (rng.f64() < *share).then(|| faults[rng.usize(..faults.len())].clone())
        })
    }
}
