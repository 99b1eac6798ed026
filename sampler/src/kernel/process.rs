//! What `/proc` says about a sampled process: whether it is the one meant, and what it has loaded.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tautline_logformat::recording::Header;

use super::unwinding::{Snapshot, Tables};
use crate::binary::Binary;
use crate::round::{Address, Round};

/// The kernel's own library, in which programs read the clock.
const VDSO: &str = "[vdso]";
/// How often a process that runs unknown code is checked for newly loaded libraries.
const RELOAD: Duration = Duration::from_millis(250);

pub enum Whereabouts {
    Here,
    Ended,
    Elsewhere,
}

/// Where the worker runs. Its ids may belong to an unrelated process on this machine.
pub fn whereabouts(header: &Header, thread: u32) -> Whereabouts {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let words = fs::read(format!("/proc/{}/task/{thread}/cmdline", header.pid)).unwrap_or_default();
    let words = String::from_utf8_lossy(&words);
    let program = Path::new(words.split('\0').next().unwrap_or_default()).file_name();
    match program {
        _ if host.trim_end() != header.host => Whereabouts::Elsewhere,
        None => Whereabouts::Ended,
        Some(program) if *program == *header.program => Whereabouts::Here,
        Some(_) => Whereabouts::Elsewhere,
    }
}

/// The binaries of all processes by device and inode, with their positions in the rounds.
#[derive(Default)]
pub struct Binaries(HashMap<String, (usize, Arc<Binary>)>);

pub struct Process {
    pid: u32,
    code: Vec<Loaded>,
    tables: Tables,
    loaded_at: Instant,
}

/// A stretch of a process's memory that holds a binary's code.
struct Loaded {
    range: Range<u64>,
    binary: usize,
    bias: u64,
}

/// An executable line of `/proc/PID/maps`.
struct Mapping<'a> {
    range: Range<u64>,
    file_offset: u64,
    identity: String,
    path: &'a str,
}

impl Process {
    pub fn new(pid: u32) -> Self {
        Self { pid, code: Vec::new(), tables: Tables::default(), loaded_at: Instant::now() }
    }

    /// Takes in the binaries that the process has loaded since the last call. Code in one that
    /// cannot be read stays unnamed.
    pub fn load(&mut self, binaries: &mut Binaries, round: &mut Round) {
        self.loaded_at = Instant::now();
        let maps = fs::read(format!("/proc/{}/maps", self.pid)).unwrap_or_default();
        for mapping in String::from_utf8_lossy(&maps).lines().filter_map(Mapping::parse) {
            if address(&self.code, mapping.range.start).is_some() {
                continue;
            }
            if !binaries.0.contains_key(&mapping.identity) {
                let Some(binary) = self.open(mapping.path).map(Arc::new) else { continue };
                round.binaries.push(binary.clone());
                binaries.0.insert(mapping.identity.clone(), (binaries.0.len(), binary));
            }
            let (position, binary) = &binaries.0[&mapping.identity];
            if let Some(bias) = self.tables.add(binary, mapping.range.clone(), mapping.file_offset)
            {
                self.code.push(Loaded { range: mapping.range, binary: *position, bias });
            }
        }
    }

    /// The stack's addresses, innermost first, as far as they lie in known binaries.
    pub fn unwind(
        &mut self,
        snapshot: &Snapshot<'_>,
        binaries: &mut Binaries,
        round: &mut Round,
    ) -> Vec<Address> {
        let is_unknown = address(&self.code, snapshot.instruction()).is_none();
        if is_unknown && self.loaded_at.elapsed() >= RELOAD {
            self.load(binaries, round);
        }
        let mut addresses = Vec::new();
        self.tables.walk(snapshot, |instruction| {
            address(&self.code, instruction).map(|address| addresses.push(address)).is_some()
        });
        addresses
    }

    fn open(&self, path: &str) -> Option<Binary> {
        if path == VDSO {
            return own_vdso();
        }
        // This link still leads to the program after a rebuild has removed its file.
        let program = PathBuf::from(format!("/proc/{}/exe", self.pid));
        let is_program = fs::read_link(&program).is_ok_and(|target| target == Path::new(path));
        let reachable = match is_program {
            true => program,
            false => format!("/proc/{}/root{path}", self.pid).into(),
        };
        let file = File::open(reachable).ok()?;
        Binary::new(file, path.trim_end_matches(" (deleted)").into(), is_program).ok()
    }
}

fn address(code: &[Loaded], instruction: u64) -> Option<Address> {
    let loaded = code.iter().find(|loaded| loaded.range.contains(&instruction))?;
    Some(Address { binary: loaded.binary, offset: instruction.wrapping_sub(loaded.bias) })
}

/// Every process gets the same [`VDSO`], and reading another's memory needs more rights.
fn own_vdso() -> Option<Binary> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let range = maps.lines().filter_map(Mapping::parse).find(|it| it.path == VDSO)?.range;
    let mut content = vec![0; (range.end - range.start) as usize];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut content, range.start).ok()?;
    Binary::in_memory("vdso", &content).ok()
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let [range, rights, offset, device, inode, path] =
            line.splitn(6, ' ').collect::<Vec<_>>().try_into().ok()?;
        let (path, (start, end)) = (path.trim_start(), range.split_once('-')?);
        let number = |digits| u64::from_str_radix(digits, 16).ok();
        let mapping = Self {
            range: number(start)?..number(end)?,
            file_offset: number(offset)?,
            identity: format!("{device} {inode}"),
            path,
        };
        (rights.contains('x') && (path.starts_with('/') || path == VDSO)).then_some(mapping)
    }
}
