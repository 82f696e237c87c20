//! `ai-hotpath`: where a request's time went.

use crate::shell::{CommonFlags, Tool};

/// Find where requests spent their time
#[derive(clap::Parser)]
#[command(name = "ai-hotpath", version)]
pub struct Hotpath {
    #[command(flatten)]
    common: CommonFlags,
}

impl Tool for Hotpath {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("no source of profiles is built yet")
    }
}
