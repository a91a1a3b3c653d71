//! Results go to stdout; progress and errors go to stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use console::{StyledObject, style};
use indicatif::{ProgressBar, ProgressStyle};

use crate::model::text::{excerpt, printable};
use crate::report;

const SPINNER_STEP: Duration = Duration::from_millis(150);

/// A reader that has gone away, such as `head`, must not change the exit code.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

pub fn answer(json: bool, document: &impl serde::Serialize, text: &str) -> Result<()> {
    if json {
        print(&report::json(document)?)
    } else {
        print(text)
    }
}

/// The word that starts a pin's line.
pub fn status_label(status: &str, width: usize, is_good: bool) -> StyledObject<String> {
    let label = style(format!("{status:width$}"));
    if is_good {
        label.green()
    } else {
        label.red().bold()
    }
}

pub fn complain(error: &anyhow::Error) {
    let label = style("error").for_stderr().red().bold();
    let _ = writeln!(
        io::stderr(),
        "{label}: {}",
        printable(&format!("{error:#}"))
    );
}

/// A spinner that says what is being done, on a terminal only.
pub struct Progress {
    started: Instant,
    spinner: OnceLock<Option<ProgressBar>>,
}

impl Progress {
    pub fn new() -> Self {
        Progress {
            started: Instant::now(),
            spinner: OnceLock::new(),
        }
    }

    pub fn show(&self, activity: &str) {
        let create = || {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
                .ok()
                .filter(|_| io::stderr().is_terminal())?;
            let spinner = ProgressBar::new_spinner()
                .with_style(style)
                .with_elapsed(self.started.elapsed());
            spinner.enable_steady_tick(SPINNER_STEP);
            Some(spinner)
        };
        if let Some(spinner) = self.spinner.get_or_init(create) {
            spinner.set_message(excerpt(activity, 200));
        }
    }

    pub fn clear(&self) {
        self.spinner
            .get()
            .into_iter()
            .flatten()
            .for_each(ProgressBar::finish_and_clear);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

pub fn inform(message: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(message));
}

pub fn warn(message: &str) {
    inform(&format!("warning: {message}"));
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn ask(question: &str) -> Result<String> {
    write!(io::stderr(), "{question} ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().into())
}
