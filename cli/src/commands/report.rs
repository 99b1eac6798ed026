//! `tautline report`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tautline_analysis::catalog::printable;
use tautline_analysis::profile::Profile;
use tautline_render::report::{Index, Page, Rerun, Source, is_page, render};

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

    /// Leave the lines of your source out of the report
    #[arg(long)]
    no_source: bool,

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
        if self.no_source {
            page.leave_out_source();
        }
        page.rerun = Some(rerun(inputs, &self.analysis, self.no_source));
        Ok((page, profile))
    }

    /// Writes a report for each input, and returns the path of their index.
    fn batch(&self) -> Result<PathBuf> {
        let (folder, mut index) = (&self.output, Index::new(&self.inputs));
        ensure!(self.analysis.processes.is_none(), "--processes analyses one run at a time");
        ensure!(
            folder.is_dir() || !folder.exists(),
            "{} is a file, and several runs need a folder",
            folder.display()
        );
        let files = index.file_names();
        for file in files.iter().map(String::as_str).chain([Index::FILE]) {
            output::ensure_not_input(&folder.join(file), &self.inputs)?;
        }
        // An earlier batch's index must never lead to this batch's reports, nor the other way round.
        let path = folder.join(Index::FILE);
        let had_index = remove_page(&path)?;
        for (at, (input, file)) in self.inputs.iter().zip(&files).enumerate() {
            match self.page(std::slice::from_ref(input)) {
                Ok((mut page, profile)) => {
                    std::fs::create_dir_all(folder)
                        .with_context(|| format!("cannot make the folder {}", folder.display()))?;
                    index.add(at, &mut page, &profile);
                    write(&folder.join(file), Source::Embedded(&page))?;
                }
                Err(error) => {
                    messages::warning(&format!("no report for {}: {error:#}", input.display()));
                    index.add_failure(at, format!("{error:#}"));
                    remove_page(&folder.join(file))?;
                }
            }
        }
        if index.reports() > 0 || had_index {
            write(&path, Source::Index(&index))?;
        }
        ensure!(index.reports() > 0, "none of the runs gave a result");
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

/// Removes the file at `path` if it is a page of Tautline's, and says whether it was.
fn remove_page(path: &Path) -> Result<bool> {
    let found = path.is_file() && is_page(path);
    if found {
        std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(found)
}

fn rerun(inputs: &[PathBuf], analysis: &Analysis, no_source: bool) -> Rerun {
    const PLACEHOLDER: &str = "TRACE";
    // Standard input and pipes are gone once they are read.
    let lasts = |input: &PathBuf| {
        input != Path::new("-")
            && !input.starts_with("/dev/stdin")
            && (input.is_file() || input.is_dir())
    };
    let quoted = |input: &PathBuf| {
        let text = if lasts(input) { input.to_string_lossy() } else { PLACEHOLDER.into() };
        let text = if text.starts_with('-') { format!("./{text}").into() } else { text };
        shlex::try_quote(&text).unwrap_or_default().into_owned()
    };
    let length = |length: Duration| humantime::format_duration(length).to_string().replace(' ', "");
    let flags = [
        analysis.window.map(|it| format!("--window {}", length(it))),
        analysis.horizon.map(|it| format!("--horizon {}", length(it))),
        analysis.no_clock_correction.then(|| "--no-clock-correction".into()),
        analysis.each_dataflow.then(|| "--each-dataflow".into()),
    ];
    Rerun {
        inputs: inputs.iter().map(quoted).collect::<Vec<_>>().join(" "),
        placeholder: (!inputs.iter().all(lasts)).then_some(PLACEHOLDER),
        flags: flags.into_iter().flatten().collect::<Vec<_>>().join(" "),
        no_source,
        from: analysis.from.map(length),
        to: analysis.to.map(length),
        epoch_range: analysis.epoch_range.as_ref().map(|range| match *range.end() {
            u64::MAX => format!("{}..", range.start()),
            last => format!("{}..{last}", range.start()),
        }),
    }
}
