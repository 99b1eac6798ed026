//! Output that appears whole or not at all, and never replaces an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once};

use anyhow::{Context, Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// The temporary files of the outputs being written.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// Ends the process from any thread, and leaves no half-written output.
pub fn exit(status: i32) -> ! {
    // The lock is kept, so that no other thread starts or finishes a file meanwhile.
    let files = unfinished();
    files.iter().for_each(|path| drop(fs::remove_file(path)));
    std::process::exit(status)
}

/// Reports an error that a background thread cannot hand back, and exits.
pub fn abort(message: &str) -> ! {
    crate::text::error(message);
    exit(crate::NO_RESULT.into())
}

/// Runs `write` on standard output. Colours are dropped unless it is a terminal that wants them.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    finish(BufWriter::new(anstream::stdout().lock()), write)
}

/// Prints `value` as JSON.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    finish(BufWriter::new(io::stdout().lock()), |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        Ok(writeln!(out)?)
    })
}

/// The exit status of a gate. A failure stands even if nobody read what was `printed`.
pub fn verdict(passed: bool, printed: Result<()>) -> Result<std::process::ExitCode> {
    match printed {
        Err(error) if !crate::is_closed_pipe(&error) => Err(error),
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
        return finish_send(io::stdout(), write);
    }
    ensure!(!path.is_dir(), "{}: it is a folder", failed());
    // A device or a pipe cannot be replaced, and keeps nothing half-written.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return finish_send(File::create(path).with_context(failed)?, write).with_context(failed);
    }
    clean_up_on_signals();
    let target = path.canonicalize().unwrap_or(path.to_owned());
    let folder =
        target.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let temporary = {
        let mut unfinished = unfinished();
        let temporary = tempfile::Builder::new()
            .prefix(".tautline-")
            .make_in(folder, |path| File::create_new(path))
            .map_err(|error| io::Error::from(error.kind()))
            .with_context(failed)?;
        unfinished.push(temporary.path().to_owned());
        temporary
    };
    finish_send(temporary.as_file(), write).with_context(failed)?;
    temporary.persist(&target).map_err(|error| error.error).with_context(failed)?;
    Ok(())
}

fn finish(mut out: impl Write, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    write(&mut out)?;
    Ok(out.flush()?)
}

fn finish_send(
    out: impl Write + Send,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    Ok(out.flush()?)
}

fn clean_up_on_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) {
            std::thread::spawn(move || signals.forever().next().map(|signal| exit(128 + signal)));
        }
    });
}
