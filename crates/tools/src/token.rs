//! `ai-token`: signing in once for a pipeline or a script.

use std::{
    io::{self, Write},
    thread,
};

use aiprof_azure::Audience;
use aiprof_core::record::Token;

use crate::{
    azure::{AzureFlags, Context},
    shell::{CommonFlags, Output, Tool},
};

const EXAMPLES: &str = "\
Examples:
  ai-token --app shop-insights | ai-list | ai-resolve | ai-fetch -o traces
  export AIPROF_TOKENS=$(ai-token --all)    # signs in once for a whole script";

/// Get an access token for Azure
///
/// The other tools sign in by themselves. This saves each of them the wait, or gives curl a token.
#[derive(clap::Parser)]
#[command(name = "ai-token", version, after_help = EXAMPLES)]
pub struct Tokens {
    /// The service that it is for: dataplane, query or arm
    #[arg(long, default_value = "dataplane")]
    audience: Audience,
    /// One for each service
    #[arg(long, conflicts_with_all = ["audience", "raw"])]
    all: bool,
    /// Write the bare token
    #[arg(long, conflicts_with = "json")]
    raw: bool,
    #[command(flatten)]
    azure: AzureFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl Tool for Tokens {
    fn common(&self) -> &CommonFlags {
        &self.common
    }

    fn run(self) -> anyhow::Result<()> {
        let context = &Context::new(&self.azure)?;
        if self.raw {
            return Ok(writeln!(io::stdout(), "{}", context.azure.token(self.audience)?.access_token)?);
        }
        let app = context.has_app_flag().then(|| context.app(None)).transpose()?;
        let audiences = if self.all { &Audience::ALL[..] } else { &[self.audience] };
        // az takes about a second for each token, so they are asked for together.
        let app_id = thread::scope(|scope| {
            audiences.iter().for_each(|&audience| _ = scope.spawn(move || context.azure.token(audience)));
            app.map(|app| context.app_id(&app)).transpose()
        })?;
        let tokens: Vec<Token> =
            audiences.iter().map(|&audience| context.azure.token(audience)).collect::<Result<_, _>>()?;
        let mut output = Output::new(&self.common);
        for token in tokens {
            output.write(Token { app_id: app_id.as_ref().map(ToString::to_string), ..token })?;
        }
        Ok(output.finish()?)
    }
}
