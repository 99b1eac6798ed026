//! Turns return addresses into functions and lines, on a thread that runs only while there are any.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use tautline_logformat::code::{Location, SourceFile};

use crate::notice::lock;
use crate::system;

/// How long a program that has ended waits for the lines of its operators.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Code this far from our own is taken to lie in another binary, which moves from run to run.
const LARGEST_BINARY: usize = 1 << 31;
/// No code of the user's lies further out than this function of the standard library. The C library
/// does, and its debug information can take longer to read than the program's own.
const THREAD_START: &str = "__rust_begin_short_backtrace";

/// The return addresses on a worker's stack, innermost first.
#[derive(Debug)]
pub struct Stack {
    pub addresses: Vec<usize>,
    /// The same for equal stacks, in every process that runs this program.
    pub hash: u64,
    frames: OnceLock<Vec<Frame>>,
}

/// A function on a stack. An inlined function is a frame like any other.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The last part of its name, or nothing if the program is stripped.
    pub function: String,
    /// The line, if it is the user's own code.
    pub location: Option<Location>,
}

#[derive(Default)]
struct Cache {
    frames: BTreeMap<usize, Vec<Frame>>,
    files: BTreeMap<PathBuf, SourceFile>,
}

/// The stacks that wait, if the thread is running.
static WAITING: Mutex<Option<VecDeque<Arc<Stack>>>> = Mutex::new(None);
static STOPPED: Condvar = Condvar::new();
static CACHE: Mutex<Cache> = Mutex::new(Cache { frames: BTreeMap::new(), files: BTreeMap::new() });

impl Stack {
    pub fn new(addresses: Vec<usize>) -> Arc<Self> {
        let (ours, mut hasher) = ((Self::new as *const ()).addr(), DefaultHasher::new());
        let nearby = addresses.iter().filter(|address| address.abs_diff(ours) < LARGEST_BINARY);
        nearby.for_each(|address| address.wrapping_sub(ours).hash(&mut hasher));
        Arc::new(Self { addresses, hash: hasher.finish(), frames: OnceLock::new() })
    }

    /// Its frames, innermost first, once they have been looked up.
    pub fn frames(&self) -> Option<&[Frame]> {
        self.frames.get().map(Vec::as_slice)
    }

    /// Has its frames looked up.
    pub fn request(self: &Arc<Self>) {
        let mut waiting = lock(&WAITING);
        if waiting.is_none() && system::spawn("tautline-lines", look_up).is_ok() {
            *waiting = Some(VecDeque::new());
        }
        waiting.iter_mut().for_each(|stacks| stacks.push_back(Arc::clone(self)));
    }
}

/// Waits until every requested stack has its frames, but not for ever.
pub fn wait_for_symbols() {
    drop(STOPPED.wait_timeout_while(lock(&WAITING), LONGEST_WAIT, |waiting| waiting.is_some()));
}

fn look_up() {
    // Reading debug information can take a tenth of a second or more, which no worker should lose.
    system::give_way();
    let mut cache = lock(&CACHE);
    let next = || {
        let mut waiting = lock(&WAITING);
        let stack = waiting.as_mut()?.pop_front();
        waiting.take_if(|_| stack.is_none());
        stack
    };
    while let Some(stack) = next() {
        let frames = stack.addresses.iter().flat_map(|&address| cache.get(address));
        stack.frames.get_or_init(|| frames.take_while(|it| it.function != THREAD_START).collect());
    }
    STOPPED.notify_all();
    // The parsed debug information takes tens of megabytes, and is seldom needed again.
    backtrace::clear_symbol_cache();
}

impl Cache {
    fn get(&mut self, address: usize) -> Vec<Frame> {
        let Self { frames, files } = self;
        let look_up = || {
            let mut found = Vec::new();
            backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
                let location = symbol.filename().zip(symbol.lineno()).and_then(|(path, line)| {
                    let file = files.entry(path.into()).or_insert_with(|| SourceFile::new(path));
                    (file.is_own() && line > 0).then(|| file.at(line, symbol.colno().unwrap_or(0)))
                });
                let function = symbol.name().map(|name| last_part(&format!("{name:#}")));
                found.push(Frame { function: function.unwrap_or_default(), location });
            });
            found
        };
        frames.entry(address).or_insert_with(look_up).clone()
    }
}

/// `join_map`, of `<Collection<T> as Join>::join_map<K>`.
fn last_part(name: &str) -> String {
    let mut depth = 0_u32;
    let plain = name.replace("->", "");
    let outside = plain.chars().filter(|&letter| {
        depth += u32::from(letter == '<');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(u32::from(letter == '>'));
        is_outside
    });
    outside.collect::<String>().rsplit("::").find(|part| !part.is_empty()).unwrap_or("").into()
}

#[cfg(test)]
#[test]
fn a_name_loses_its_path_and_its_generic_arguments() {
    for name in ["<a::B<T> as c::D>::join_map", "join_map<fn(u8) -> a::B>", "a::join_map::<u8>"] {
        assert_eq!(last_part(name), "join_map");
    }
}
