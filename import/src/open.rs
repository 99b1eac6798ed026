//! From the paths that a user gives to the importer that reads them.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::builder::Builder;
use crate::detect::format_of;
use crate::format::Format;
use crate::input::Input;
use crate::{Error, Options, Trace, chrome, otf2, recording, snailtrail, spark, text};

/// Opens `inputs`, which together hold one run. `-` is standard input.
pub fn open(inputs: &[PathBuf], options: &Options) -> Result<Trace, Error> {
    let files = files(inputs)?;
    let first = Input::open(
        files.first().ok_or(Error::new(Path::new("input"), "none is given"))?,
        format_of,
    )?;
    let format = first.format.map_err(|cause| first.error(cause))?;
    let name = first.path.clone();
    let rest = files[1..].iter().map(|path| {
        let input = Input::open(path, format_of)?;
        match input.format {
            Ok(own) if own.mixes_with(format) => Ok(input),
            Ok(own) => Err(input.error(format_args!(
                "it is {own} and {} is {format}, so they are not one run: give one run at a time",
                name.display()
            ))),
            Err(cause) => Err(input.error(cause)),
        }
    });
    let opened = &mut std::iter::once(Ok(first)).chain(rest);
    let import = match format {
        Format::Recording => return recording::open(opened, options),
        Format::JsonLines | Format::MessagePack => text::import,
        Format::Otf2 => otf2::import,
        Format::Spark => spark::import,
        Format::Chrome => chrome::import,
        Format::SnailTrail => snailtrail::import,
    };
    let mut builder = Builder::new(&name, options).map_err(Error::at(&name))?;
    import(opened, &mut builder)?;
    builder.finish()
}

/// `inputs`, with each folder replaced by the traces in it.
fn files(inputs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for input in inputs {
        if input.is_dir() {
            files.extend(traces_in(input)?);
        } else {
            files.push(input.clone());
        }
    }
    let mut seen = HashSet::default();
    match files.iter().find(|&file| !seen.insert(file.canonicalize().unwrap_or(file.clone()))) {
        Some(file) => Err(Error::new(file, "it is given twice")),
        None => Ok(files),
    }
}

/// A recording's streams, or else every file that is a trace, or else the same one level down.
fn traces_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let (mut traces, folders) = list(folder)?;
    if traces.is_empty() {
        for inner in folders {
            traces.extend(list(&inner)?.0);
        }
    }
    if traces.is_empty() {
        let cause = "the folder holds no recording (*.taut) and no trace in another format";
        return Err(Error::new(folder, cause));
    }
    Ok(traces)
}

/// The traces and the folders directly in `folder`.
fn list(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>), Error> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut paths: Vec<_> = (entries.map_err(Error::at(folder))?.iter())
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .collect();
    // Shorter names first puts numbered files in numeric order.
    paths.sort_by_key(|path| (spark::rolling_index(path), path.as_os_str().len(), path.clone()));
    let (mut streams, mut others, mut folders) = (Vec::new(), Vec::new(), Vec::new());
    let (mut unreadable, mut unknown) = (None, Vec::new());
    for path in paths {
        if path.is_dir() {
            folders.push(path);
        } else if path.is_file() {
            match Input::open(&path, format_of).map(|input| input.format) {
                Ok(Ok(Format::Recording)) => streams.push(path),
                Ok(Ok(_)) => others.push(path),
                // Opening it again will say what is wrong with it.
                _ if has_extension(&path, &["taut"]) => streams.push(path),
                _ if has_extension(&path, &["jsonl", "ndjson", "msgpack"]) => others.push(path),
                Ok(Err(_)) => unknown.push(path),
                Err(error) => unreadable = Some(error),
            }
        }
    }
    // A file that is named like the traces beside it is one of them, and must not vanish.
    let extensions: HashSet<_> = others.iter().filter_map(|path| path.extension()).collect();
    unknown.retain(|path| path.extension().is_some_and(|own| extensions.contains(own)));
    others.append(&mut unknown);
    match unreadable {
        _ if !streams.is_empty() => Ok((streams, folders)),
        Some(error) => Err(error),
        None => Ok((others, folders)),
    }
}

/// Whether `path` has one of `extensions`, perhaps before that of its compression.
fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}
