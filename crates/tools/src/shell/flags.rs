//! Flags that several tools take.

use std::num::NonZeroUsize;

use aiprof_core::profile::AppCode;

use super::messages;

const DEFAULT_LIMIT: usize = 10;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Output")]
pub struct CommonFlags {
    /// Write NDJSON even on a terminal
    #[arg(long, global = true)]
    pub json: bool,
    /// Say only what failed or was left out
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Log each HTTP call
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct LimitFlags {
    /// Give at most N [default: 10]
    #[arg(long, value_name = "N", global = true)]
    pub limit: Option<NonZeroUsize>,
    /// Give them all
    #[arg(long, global = true, conflicts_with = "limit")]
    pub all: bool,
}

impl LimitFlags {
    /// Drops what is past the limit and says so. True if it was the default that did, so the rest are to carry `cut`.
    ///
    /// `what` describes the kept ones, such as "newest traces".
    pub fn apply<T>(&self, items: &mut Vec<T>, what: &str) -> bool {
        let limit = self.limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get);
        if self.all || items.len() <= limit {
            return false;
        }
        messages::left_out(format!("{limit} of {}, the {what}; --all or --limit N gives more", items.len()));
        items.truncate(limit);
        self.limit.is_none()
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct AppCodeFlags {
    /// Count these namespaces, types or modules as the app's own code
    #[arg(long, value_name = "PREFIX", value_delimiter = ',', env = "AIPROF_APP_CODE")]
    app_code: Vec<String>,
    /// Count these namespaces, types or modules as framework code
    #[arg(long, value_name = "PREFIX", value_delimiter = ',', env = "AIPROF_LIBRARY_CODE")]
    library_code: Vec<String>,
}

impl AppCodeFlags {
    pub fn rule(&self) -> AppCode {
        AppCode { app: self.app_code.clone(), library: self.library_code.clone(), entry_module: None }
    }
}
