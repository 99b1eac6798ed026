//! Turning an address in one binary into the functions and lines that it belongs to.

use std::ops::Range;
use std::path::PathBuf;

use addr2line::Loader;
use foldhash::HashMap;
use object::{Object, ObjectSymbol, SymbolKind};
use tautline_logformat::code::{Frame, SourceFile};

use crate::binary::Binary;
use crate::names;

pub struct Symbols {
    /// What code without a name is called.
    unnamed: String,
    /// The crate that the program is named after. Without lines, only that counts as the user's.
    own_crate: Option<String>,
    /// The symbol table's functions in the order of their addresses, with their mangled names.
    functions: Vec<(Range<u64>, String)>,
    debug_information: Option<Loader>,
    files: HashMap<String, SourceFile>,
}

impl Symbols {
    pub fn new(binary: &Binary) -> Self {
        let object = object::File::parse(&*binary.bytes).ok();
        let separate = object.as_ref().and_then(|object| separate_debug_file(binary, object));
        let symbols = object.iter().flat_map(|it| it.symbols().chain(it.dynamic_symbols()));
        let mut functions: Vec<_> = symbols
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
            .filter_map(|symbol| {
                let end = symbol.address().checked_add(symbol.size())?;
                Some((symbol.address()..end, symbol.name().ok()?.to_owned()))
            })
            .collect();
        // Of several names for one function, such as `malloc` and `__libc_malloc`, the shortest stays.
        functions.sort_by_key(|(range, name)| (range.start, name.len()));
        functions.dedup_by_key(|(range, _)| range.start);
        Self {
            unnamed: format!("[{}]", binary.name),
            own_crate: binary.is_program.then(|| format!("{}::", names::module(&binary.name))),
            functions,
            debug_information: separate.or(binary.path()).and_then(|path| Loader::new(path).ok()),
            files: HashMap::default(),
        }
    }

    /// The frames at `address`, innermost first. There are several where functions were inlined,
    /// and always at least one. Their ids are left at zero.
    pub fn frames(&mut self, address: u64) -> Vec<Frame> {
        let mut frames = self.frames_with_lines(address);
        let begun = self.functions.partition_point(|(range, _)| range.start <= address);
        let symbol = self.functions[..begun].last().filter(|(range, _)| range.contains(&address));
        let name = symbol.map(|(_, name)| names::of_symbol(name));
        match (frames.last_mut(), name) {
            // The symbol table has a function's full name even where debug information does not.
            (Some(outermost), Some(name)) => outermost.function = name,
            (Some(_), None) => {}
            (None, name) => {
                let mut frame = Frame::new(0, name.unwrap_or_else(|| self.unnamed.clone()));
                let path = frame.function.trim_start_matches('<');
                frame.own = self.own_crate.as_ref().is_some_and(|own| path.starts_with(own));
                frames.push(frame);
            }
        }
        frames
    }

    fn frames_with_lines(&mut self, address: u64) -> Vec<Frame> {
        let found = self.debug_information.as_ref().map(|loader| loader.find_frames(address));
        let (Some(Ok(mut found)), mut frames) = (found, Vec::new()) else { return Vec::new() };
        while let Ok(Some(inlined)) = found.next() {
            let (path, line) = inlined.location.map_or((None, None), |at| (at.file, at.line));
            let file = path.map(|path| {
                &*self.files.entry(path.to_owned()).or_insert_with(|| SourceFile::new(path))
            });
            let location = file.map(|file| file.at(line.unwrap_or(0), 0));
            let name = inlined.function.as_ref().and_then(|function| function.raw_name().ok());
            let name = name.map(|name| {
                names::of_function(&name, location.as_ref().map(|location| &*location.file))
            });
            let mut frame = Frame::new(0, name.unwrap_or_else(|| self.unnamed.clone()));
            frame.own = file.is_some_and(SourceFile::is_own);
            // Line 0 marks instructions that the compiler merged from several lines.
            frame.location = location.filter(|location| frame.own && location.line > 0);
            frames.push(frame);
        }
        frames
    }
}

/// Whether `binary` has neither a symbol table nor debug information beside it.
pub fn is_stripped(binary: &Binary) -> bool {
    object::File::parse(&*binary.bytes).is_ok_and(|object| {
        object.symbol_table().is_none() && separate_debug_file(binary, &object).is_none()
    })
}

/// The file to which a distribution or `objcopy` moved the debug information of `binary`.
fn separate_debug_file(binary: &Binary, object: &object::File<'_>) -> Option<PathBuf> {
    let id = object.build_id().ok()??;
    let digits: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (first, rest) = digits.split_at_checked(2)?;
    let installed = PathBuf::from(format!("/usr/lib/debug/.build-id/{first}/{rest}.debug"));
    let linked = || {
        let name = str::from_utf8(object.gnu_debuglink().ok()??.0).ok()?;
        let path = binary.path()?.with_file_name(name);
        let bytes = Binary::new(std::fs::File::open(&path).ok()?, path.clone(), false).ok()?.bytes;
        (object::File::parse(&*bytes).ok()?.build_id().ok()?? == id).then_some(path)
    };
    installed.is_file().then_some(installed).or_else(linked)
}
