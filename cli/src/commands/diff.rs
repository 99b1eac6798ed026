//! `tautline diff`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::StripStream;
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use tautline_analysis::diff::{Comparison, Side};
use tautline_analysis::units;
use tautline_render::diff::Page;
use tautline_render::json;

use crate::options::Analysis;
use crate::{messages, output};

/// Show what changed between two runs
#[derive(Args)]
#[command(after_help = "Examples:
  tautline diff before after
  tautline diff main branch --fail-above 10% --format markdown
  tautline diff before after --epoch-range 10.. -o diff.html")]
pub struct Diff {
    /// The earlier run: a recording's folder, or a trace file in any supported format
    before: PathBuf,

    /// The later run
    after: PathBuf,

    /// Exit with status 1 if the run or its median epoch grew by more than this, beyond the noise
    #[arg(long, value_name = "PERCENT", value_parser = units::parse_percent)]
    fail_above: Option<f64>,

    /// How to print the result [default: by the extension of OUT, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Write the result to this file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Exit with status 1 also if either trace has any problem
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    analysis: Analysis,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// For programs
    Json,
    /// For a pull request
    #[value(alias = "md")]
    Markdown,
    /// One page that works offline
    Html,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            self.analysis.processes.is_none(),
            "diff runs in one process: leave out --processes"
        );
        let (inputs, file) = ([self.before, self.after], self.output.as_deref());
        file.map(|path| output::ensure_not_input(path, &inputs)).transpose()?;
        let side = |at: usize, which: &str| {
            let session = self.analysis.open(&inputs[at..=at]);
            session.and_then(|session| Side::new(&session)).context(format!("the run {which}"))
        };
        let (before, after) = (side(0, "before")?, side(1, "after")?);
        if before.has_repeats() != after.has_repeats() {
            messages::warning(
                "Only one run builds a dataflow often enough for its copies to be summed, so their \
                 operators do not pair. Compare them copy by copy with --each-dataflow.",
            );
        }
        let comparison = Comparison::new([&before, &after], self.fail_above, self.strict);
        let page = Page::new(&comparison, &after);

        let by_extension =
            || Format::from_str(file.and_then(Path::extension)?.to_str()?, true).ok();
        let write = |out: &mut dyn Write| match self.format.or_else(by_extension) {
            None | Some(Format::Text) => Ok(page.text(out)?),
            Some(Format::Markdown) => Ok(page.markdown(out)?),
            Some(Format::Html) => Ok(page.html(out)?),
            Some(Format::Json) => output::write_json(out, &json::Versioned::new(&comparison)),
        };
        let printed = match file {
            Some(path) => output::to_file(path, |out| {
                let mut plain = StripStream::new(Vec::new());
                write(&mut plain)?;
                Ok(out.write_all(&plain.into_inner())?)
            }),
            None => output::to_stdout(write),
        };
        output::verdict(comparison.passed, printed)
    }
}
