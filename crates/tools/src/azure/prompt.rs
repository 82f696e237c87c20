//! Asking the person at the terminal, even when stdin and stdout are pipes.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
};

use aiprof_core::text::printable;

const DEVICES: [&str; 2] = if cfg!(windows) { ["CONIN$", "CONOUT$"] } else { ["/dev/tty", "/dev/tty"] };

pub struct Terminal {
    keyboard: BufReader<File>,
    screen: File,
}

impl Terminal {
    /// There is none under cron or in CI.
    pub fn open() -> Option<Terminal> {
        let [keyboard, screen] = DEVICES.map(|device| File::options().read(true).write(true).open(device).ok());
        Some(Terminal { keyboard: BufReader::new(keyboard?), screen: screen? })
    }

    pub fn show(&mut self, line: &str) -> io::Result<()> {
        writeln!(self.screen, "{}", printable(line))
    }

    /// The answer is empty at the end of input.
    pub fn ask(&mut self, question: &str) -> io::Result<String> {
        write!(self.screen, "{} ", printable(question))?;
        let mut answer = String::new();
        self.keyboard.read_line(&mut answer)?;
        Ok(answer.trim().to_lowercase())
    }
}
