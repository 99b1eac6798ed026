//! Output that appears whole or not at all, and never replaces an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, Once};

use anyhow::{Context, Result, ensure};
use signal_hook::iterator::Signals;
use tautline_analysis::sync::lock;
use tempfile::NamedTempFile;

use crate::{messages, signals};

/// The exit status for wrong usage, or input that gives no result.
pub const NO_RESULT: u8 = 2;
pub const STDOUT_FAILED: &str = "cannot write to standard output";

/// The temporary files of the outputs being written.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Ends the process from any thread, and leaves no half-written output.
pub fn exit(status: i32) -> ! {
    // The lock is kept, so that no other thread starts or finishes a file meanwhile.
    let files = lock(&UNFINISHED);
    files.iter().for_each(|path| drop(fs::remove_file(path)));
    std::process::exit(status)
}

/// Reports an error that a background thread cannot hand back, and exits.
pub fn abort(message: &str) -> ! {
    messages::error(message);
    exit(NO_RESULT.into())
}

/// Runs `write` on standard output. Colours are dropped unless it is a terminal that wants them.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    buffered(anstream::stdout(), |out| write(out)).context(STDOUT_FAILED)
}

/// Prints `value` as JSON.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    to_file(Path::new("-"), |out| write_json(out, value))
}

pub fn write_json(out: &mut dyn Write, value: &impl serde::Serialize) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    Ok(writeln!(out)?)
}

/// Whoever reads the output has seen enough, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let json =
            cause.downcast_ref::<serde_json::Error>().and_then(|error| error.io_error_kind());
        json.or(cause.downcast_ref().map(io::Error::kind)) == Some(io::ErrorKind::BrokenPipe)
    })
}

/// The exit status of a gate. A failure stands even if nobody read what was `printed`.
pub fn verdict(passed: bool, printed: Result<()>) -> Result<ExitCode> {
    match printed {
        Err(error) if !is_closed_pipe(&error) => Err(error),
        _ => Ok(u8::from(!passed).into()),
    }
}

/// Fails if writing `path` would replace one of `inputs`, or a file of a recording among them.
pub fn ensure_not_input(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    let is_trace =
        || tautline_import::open(std::slice::from_ref(&target), &Default::default()).is_ok();
    // Where standard input is a file, this leads to it.
    let named = inputs
        .iter()
        .map(|input| if input == Path::new("-") { Path::new("/dev/stdin") } else { input });
    for input in named.filter_map(|input| input.canonicalize().ok()) {
        ensure!(
            target != input && !(target.starts_with(&input) && target.is_file() && is_trace()),
            "{} is an input, and would be lost: choose another output",
            path.display()
        );
    }
    Ok(())
}

/// Runs `write` on a new file that takes the place of `path` once it is whole. `-` is standard
/// output.
pub fn to_file(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let failed = || format!("cannot write {}", path.display());
    if path == Path::new("-") {
        return buffered(io::stdout(), write).context(STDOUT_FAILED);
    }
    ensure!(!path.is_dir(), "{}: it is a folder", failed());
    let old = path.metadata().ok();
    // A device or a pipe cannot be replaced, and keeps nothing half-written.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return buffered(File::create(path).with_context(failed)?, write).with_context(failed);
    }
    let target = path.canonicalize().unwrap_or(path.to_owned());
    let temporary = temporary_beside(&target).with_context(failed)?;
    if let Some(old) = old {
        // Some file systems have no permissions to keep.
        let _ = temporary.as_file().set_permissions(old.permissions());
    }
    buffered(temporary.as_file(), write).with_context(failed)?;
    temporary.persist(&target).map_err(|error| error.error).with_context(failed)?;
    Ok(())
}

fn buffered(
    out: impl Write + Send,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    Ok(out.flush()?)
}

/// A new file that goes away when it is dropped, or when the process ends early.
fn temporary_beside(target: &Path) -> io::Result<NamedTempFile> {
    clean_up_on_signals();
    let folder = target.parent().filter(|parent| !parent.as_os_str().is_empty());
    let mut unfinished = lock(&UNFINISHED);
    let temporary = tempfile::Builder::new()
        .prefix(".tautline-")
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))
        // The library's message has the temporary name, which means nothing to the user.
        .map_err(|error| io::Error::from(error.kind()))?;
    unfinished.push(temporary.path().to_owned());
    Ok(temporary)
}

fn clean_up_on_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if let Ok(mut signals) = Signals::new(signals::ending()) {
            std::thread::spawn(move || signals.forever().next().map(|signal| exit(128 + signal)));
        }
    });
}
