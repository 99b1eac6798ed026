//! `tautline report`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;
use tautline_analysis::catalog::printable;
use tautline_analysis::profile::Profile;
use tautline_render::report::{Index, Page, Rerun, Source, render};

use crate::options::Analysis;
use crate::{messages, output};

/// Write a report that opens in a browser, works offline and can be mailed
#[derive(Args)]
#[command(
    after_help = "With an OUT that ends in .html, the inputs are the parts of one run. With a folder, each input is
a run of its own, and index.html compares them in the order given.

Examples:
  tautline report run --open
  tautline report host-a/run host-b/run -o report.html
  tautline report nightly/* -o reports
  tautline report run --epoch-range 500..520 -o part.html"
)]
pub struct Report {
    /// A recording's folder, or trace files in any supported format; - is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The file to write, or the folder for several runs; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = "report.html")]
    output: PathBuf,

    /// Open the report in a browser
    #[arg(long)]
    open: bool,

    #[command(flatten)]
    analysis: Analysis,
}

impl Report {
    pub fn run(self) -> Result<ExitCode> {
        let to_stdout = self.output == Path::new("-");
        ensure!(!(to_stdout && self.open), "--open needs a file: give one with -o");
        let names_a_page = self.output.extension().is_some_and(|extension| {
            extension.eq_ignore_ascii_case("html") || extension.eq_ignore_ascii_case("htm")
        });
        let names_a_folder = self.output.is_dir() || self.output.to_string_lossy().ends_with('/');
        let written = if !to_stdout && !names_a_page && (names_a_folder || self.inputs.len() > 1) {
            self.batch()?
        } else {
            output::ensure_not_input(&self.output, &self.inputs)?;
            let (page, _) = self.page(&self.inputs)?;
            write(&self.output, Source::Embedded(&page))?;
            self.output.clone()
        };
        if !to_stdout {
            let name = printable(&written.to_string_lossy());
            // With standard error closed there is nobody left to tell.
            let _ = writeln!(std::io::stderr(), "Wrote {name}");
        }
        if self.open
            && let Err(error) = open_in_browser(&std::path::absolute(&written)?)
        {
            messages::warning(&format!(
                "cannot start a browser for {}: {error:#}",
                written.display()
            ));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn page(&self, inputs: &[PathBuf]) -> Result<(Page, Profile)> {
        let session = self.analysis.open(inputs)?;
        let (mut page, profile) = Page::of(&session)?;
        if !profile.is_complete() {
            messages::warning(&format!(
                "{}: records are missing; the report says which",
                session.name
            ));
        }
        page.rerun = Some(rerun(inputs, &self.analysis));
        Ok((page, profile))
    }

    /// Writes a report for each input, and returns the path of their index.
    fn batch(&self) -> Result<PathBuf> {
        let (folder, mut index) = (&self.output, Index::default());
        ensure!(self.analysis.processes.is_none(), "--processes analyses one run at a time");
        ensure!(
            folder.is_dir() || !folder.exists(),
            "{} is a file, and several runs need a folder",
            folder.display()
        );
        let files = Index::file_names(&self.inputs);
        for file in files.iter().map(String::as_str).chain([Index::FILE]) {
            output::ensure_not_input(&folder.join(file), &self.inputs)?;
        }
        for (input, file) in self.inputs.iter().zip(&files) {
            match self.page(std::slice::from_ref(input)) {
                Ok((mut page, profile)) => {
                    std::fs::create_dir_all(folder)
                        .with_context(|| format!("cannot make the folder {}", folder.display()))?;
                    Index::adopt(&mut page);
                    write(&folder.join(file), Source::Embedded(&page))?;
                    index.add(file, &page, &profile);
                }
                Err(error) => {
                    messages::warning(&format!("no report for {}: {error:#}", input.display()));
                    index.add_failure(input.display().to_string(), format!("{error:#}"));
                }
            }
        }
        ensure!(index.reports() > 0, "none of the runs gave a result");
        let path = folder.join(Index::FILE);
        write(&path, Source::Index(&index))?;
        Ok(path)
    }
}

/// Hands `path` to the desktop, and does not wait for the browser.
fn open_in_browser(path: &Path) -> Result<()> {
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = Command::new(opener);
    command.arg(path).stdin(Stdio::null()).stdout(Stdio::null()).spawn().context(opener)?;
    Ok(())
}

fn write(path: &Path, source: Source<'_>) -> Result<()> {
    output::to_file(path, |out| Ok(render(out, source)?))
}

fn rerun(inputs: &[PathBuf], analysis: &Analysis) -> Rerun {
    let quoted = |input: &PathBuf| {
        let text = input.to_string_lossy();
        shlex::try_quote(&text).unwrap_or_default().into_owned()
    };
    let lengths = [("window", analysis.window), ("horizon", analysis.horizon)];
    let lengths = lengths.into_iter().filter_map(|(flag, length)| {
        Some(format!(
            "--{flag} {}",
            humantime::format_duration(length?).to_string().replace(' ', "")
        ))
    });
    let flags = lengths.chain(analysis.no_clock_correction.then(|| "--no-clock-correction".into()));
    Rerun {
        inputs: inputs.iter().map(quoted).collect::<Vec<_>>().join(" "),
        flags: flags.collect::<Vec<_>>().join(" "),
    }
}
