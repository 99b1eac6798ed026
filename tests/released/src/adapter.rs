//! The released interface of `tautline-timely`.

use std::path::PathBuf;

use tautline_timely::{Builder, Span, attach, mark_epoch, span};
use timely::progress::Timestamp;
use timely::worker::Worker;

const _: fn(&Worker) = attach;
const _: fn(&Worker, u64) = mark_epoch;
const _: fn(&Worker, &'static str) -> Span = span;
const _: fn(Builder, &Worker) = Builder::attach;
const _: [fn() -> Builder; 2] = [Builder::new, Builder::default];
const _: [fn(Builder) -> Builder; 3] =
    [Builder::listen, Builder::only_listed_timestamps, Builder::manual_epochs];
const _: fn(Builder, u64) -> Builder = Builder::max_bytes;
#[cfg(unix)]
const _: fn(u32) -> PathBuf = tautline_timely::listen::socket_path;
#[cfg(unix)]
const _: fn(u32) -> std::io::Result<Vec<std::os::unix::net::UnixStream>> =
    tautline_timely::listen::connect;

fn builder<T: Timestamp>(
    folder: impl Into<PathBuf>,
    text: impl Into<String> + Copy,
    epoch: fn(&T) -> u64,
) -> Builder {
    let builder = Builder::new().record(folder).connect(text).run(text).token(text);
    builder.timestamp::<T>().root_timestamp::<T>(epoch)
}
