//! From the paths that a user gives to the importer that reads them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use tautline_logformat::code::STACKS_FOLDER;

use crate::builder::Builder;
use crate::detect::format_of;
use crate::format::Format;
use crate::input::Input;
use crate::{Error, Options, Trace, archive, chrome, otf2, recording, snailtrail, spark, text};

const NO_TRACE: &str = "no recording (*.taut) and no trace in another format";

/// Opens `inputs`, which together hold one run. `-` is standard input.
pub fn open(inputs: &[PathBuf], options: &Options) -> Result<Trace, Error> {
    let mut inputs = files(inputs)?.into_iter().flat_map(|path| unpacked(&path));
    let first = inputs.next().ok_or(Error::new(Path::new("input"), "none is given"))??;
    let format = first.format.map_err(|cause| first.error(cause))?;
    let name = first.path.clone();
    let rest = inputs.map(|input| {
        let input = input?;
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
        Format::Zip => return Err(Error::new(&name, "it is an archive in an archive: unpack it")),
    };
    let mut builder = Builder::new(&name, options).map_err(Error::at(&name))?;
    import(opened, &mut builder)?;
    builder.finish()
}

/// The file at `path` or, if it is an archive, the traces in it.
fn unpacked(path: &Path) -> Box<dyn Iterator<Item = Result<Input, Error>>> {
    match Input::open(path, format_of) {
        Ok(input) if input.format == Ok(Format::Zip) => match traces_in_archive(input) {
            Ok(entries) => Box::new(entries.into_iter().map(|entry| entry.open(format_of))),
            Err(error) => Box::new(std::iter::once(Err(error))),
        },
        other => Box::new(std::iter::once(other)),
    }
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
        return Err(Error::new(folder, format_args!("the folder holds {NO_TRACE}")));
    }
    Ok(traces)
}

/// The traces that lie least deep in an archive.
fn traces_in_archive(input: Input) -> Result<Vec<archive::Entry>, Error> {
    let empty = input.error(format_args!("the archive holds {NO_TRACE}"));
    let mut by_depth = BTreeMap::<_, Vec<_>>::new();
    for entry in archive::entries(input)? {
        // A recording's stack samples belong with the streams in the folder above them.
        let is_stacks = entry.path.parent().is_some_and(|folder| folder.ends_with(STACKS_FOLDER));
        let depth = entry.path.components().count() - usize::from(is_stacks);
        by_depth.entry(depth).or_default().push(entry);
    }
    for entries in by_depth.into_values() {
        let traces = traces_among(entries, |entry| &entry.path, |entry| entry.open(format_of))?;
        if !traces.is_empty() {
            return Ok(traces);
        }
    }
    Err(empty)
}

/// The traces and the folders directly in `folder`.
fn list(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>), Error> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let (mut folders, mut files): (Vec<_>, Vec<_>) = (entries.map_err(Error::at(folder))?.iter())
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .partition(|path| path.is_dir());
    folders.sort_by_key(|path| reading_order(path));
    files.retain(|path| path.is_file());
    let traces = traces_among(files, PathBuf::as_path, |path| Input::open(path, format_of))?;
    Ok((traces, folders))
}

/// Shorter names come first, which puts numbered files in numeric order.
fn reading_order(path: &Path) -> impl Ord + use<> {
    (spark::place_in_log(path), path.as_os_str().len(), path.to_owned())
}

/// Those of `files` that hold the run, in the order in which to read them.
fn traces_among<F>(
    mut files: Vec<F>,
    path: impl Fn(&F) -> &Path,
    open: impl Fn(&F) -> Result<Input, Error>,
) -> Result<Vec<F>, Error> {
    files.sort_by_cached_key(|file| reading_order(path(file)));
    let (mut streams, mut others, mut archives) = (Vec::new(), Vec::new(), Vec::new());
    let (mut unreadable, mut unknown) = (None, Vec::new());
    for file in files {
        match open(&file).map(|input| input.format) {
            Ok(Ok(Format::Recording)) => streams.push(file),
            Ok(Ok(Format::Zip)) => archives.push(file),
            Ok(Ok(_)) => others.push(file),
            // Opening a file with such a name again will say what is wrong with it.
            _ if has_extension(path(&file), &["taut"]) => streams.push(file),
            _ if has_extension(path(&file), &["jsonl", "ndjson", "msgpack"]) => others.push(file),
            Ok(Err(_)) => unknown.push(file),
            Err(error) => unreadable = Some(error),
        }
    }
    // A file that is named like the traces beside it is one of them, and must not vanish.
    let extensions: HashSet<_> = others.iter().filter_map(|file| path(file).extension()).collect();
    unknown.retain(|file| path(file).extension().is_some_and(|own| extensions.contains(own)));
    others.append(&mut unknown);
    match unreadable {
        _ if !streams.is_empty() => Ok(streams),
        Some(error) => Err(error),
        // An archive beside other traces is most likely the one that they were unpacked from.
        None if others.is_empty() => Ok(archives),
        None => Ok(others),
    }
}

/// Whether `path` has one of `extensions`, perhaps before that of its compression.
fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}
