//! `tautline diff`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::StripStream;
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use tautline_analysis::diff::{Comparison, Sets, Side};
use tautline_analysis::units;
use tautline_render::diff::Page;
use tautline_render::json;

use crate::options::Analysis;
use crate::{messages, output};

/// Show what changed between two runs, or between two sets of runs
#[derive(Args)]
#[command(after_help = "Examples:
  tautline diff before after
  tautline diff main branch --fail-above 10% --format markdown
  tautline diff --before main-* --after branch-* --fail-above 5%
  tautline diff before after --epoch-range 10.. -o diff.html")]
pub struct Diff {
    /// The earlier run: a recording's folder, or a trace file in any supported format
    #[arg(required_unless_present_any = ["runs_before", "runs_after"])]
    #[arg(conflicts_with_all = ["runs_before", "runs_after"], requires = "after")]
    before: Option<PathBuf>,

    /// The later run
    after: Option<PathBuf>,

    /// Several earlier runs, in place of BEFORE; five make a gate that can be trusted
    #[arg(long = "before", value_name = "RUN", num_args = 1.., requires = "runs_after")]
    runs_before: Vec<PathBuf>,

    /// Several later runs, in place of AFTER
    #[arg(long = "after", value_name = "RUN", num_args = 1.., requires = "runs_before")]
    runs_after: Vec<PathBuf>,

    /// Exit with status 1 if the run or its median epoch grew by more than this, beyond the noise,
    /// or if a run is incomplete
    #[arg(long, value_name = "PERCENT", value_parser = units::parse_percent)]
    fail_above: Option<f64>,

    /// How to print the result [default: by the extension of OUT, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Write the result to this file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Exit with status 1 also if a trace has any problem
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
    #[value(alias = "htm")]
    Html,
}

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            self.analysis.processes.is_none(),
            "diff runs in one process: leave out --processes"
        );
        let inputs = [(self.before, self.runs_before), (self.after, self.runs_after)]
            .map(|(one, several)| Vec::from_iter(one.into_iter().chain(several)));
        let file = self.output.as_deref();
        file.map(|path| output::ensure_not_input(path, &inputs.concat())).transpose()?;
        let runs = |at: usize, which: &str| -> Result<Vec<_>> {
            let side = |input| Side::new(&self.analysis.open(std::slice::from_ref(input))?);
            inputs[at].iter().map(|input| side(input).context(format!("the run {which}"))).collect()
        };
        let runs = [runs(0, "before")?, runs(1, "after")?];
        let sets = Sets([&runs[0], &runs[1]]);
        let [before, after] = sets.typical();
        if before.has_repeats() != after.has_repeats() {
            messages::warning(
                "Only one run builds a dataflow often enough for its copies to be summed, so their \
                 operators do not pair. Compare them copy by copy with --each-dataflow.",
            );
        }
        let comparison = Comparison::new(sets, self.fail_above, self.strict);
        let page = Page::new(&comparison, after);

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
