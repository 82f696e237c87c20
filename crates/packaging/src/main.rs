//! Writes each tool's man pages and shell completions into the folder that is its argument.

use std::{env, fs, path::PathBuf};

use aiprof::{diff, fetch, hotpath, inspect, list, merge, profiler, render, resolve, token};
use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

fn main() -> anyhow::Result<()> {
    let root = PathBuf::from(env::args_os().nth(1).context("usage: packaging FOLDER")?);
    let folder = |name: &str| fs::create_dir_all(root.join(name)).map(|()| root.join(name));
    for mut tool in [
        token::Tokens::command(),
        list::List::command(),
        resolve::Resolve::command(),
        fetch::Fetch::command(),
        hotpath::Hotpath::command(),
        render::Render::command(),
        inspect::Inspect::command(),
        merge::Merge::command(),
        diff::Diff::command(),
        profiler::Profiler::command(),
    ] {
        let name = tool.get_name().to_owned();
        clap_mangen::generate_to(tool.clone(), folder("man/man1")?)?;
        for shell in [Shell::Bash, Shell::Zsh, Shell::Fish, Shell::PowerShell] {
            clap_complete::generate_to(shell, &mut tool, &name, folder(&format!("completions/{shell}"))?)?;
        }
    }
    Ok(())
}
