//! The recording format: one append-only stream for each worker, the same in a file or a socket.
//!
//! `docs/recording-format.md` in the repository specifies the bytes.
//!
//! ```
//! use tautline_logformat::recording::{Decoder, Header, Item, Reader, Writer};
//! use tautline_logformat::{ActivityType, Event, EventType};
//!
//! let mut writer = Writer::new(Vec::new(), &Header::new(0, 1))?;
//! writer.push(&Event::new(10, ActivityType::Processing, EventType::Start))?;
//! writer.push(&Event::new(25, ActivityType::Processing, EventType::End))?;
//! writer.goodbye()?;
//!
//! let mut reader = Reader::new(&writer.get_mut()[..])?;
//! let (mut decoder, mut events, mut samples) = (Decoder::new(0), Vec::new(), Vec::new());
//! while let Some(item) = reader.next_item()? {
//!     if let Item::Records(block) = item {
//!         decoder.decode(&block, &mut events, &mut samples)?;
//!     }
//! }
//! assert_eq!(events[1].timestamp, 25);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod columns;
mod decoder;
mod frame;
mod reader;
mod varint;
mod writer;

use serde::{Deserialize, Serialize};

pub use decoder::Decoder;
pub use frame::{Block, Extent};
pub use reader::{Item, Reader};
pub use writer::{BlockBuilder, Writer};

/// The bytes that every stream begins with.
pub const MAGIC: &[u8; 8] = b"TAUTLINE";

/// The newest format version that this crate reads and writes.
///
/// Version 2 adds [`Capacity`](crate::ActivityType::Capacity) records. A stream whose header does
/// not announce them is written as version 1, so that an older Tautline can still open it.
pub const VERSION: u32 = 2;

/// The extension of a stream's file.
pub const EXTENSION: &str = "taut";

/// Whose stream this is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Header {
    /// The run's id, which all its streams share. Empty if its processes had none in common.
    pub run: String,
    /// The worker whose records follow.
    pub worker: u64,
    /// How many workers the run has, numbered from zero.
    pub workers: u64,
    /// Orders the pieces of a stream that was split or reconnected.
    pub part: u64,
    /// If the engine restarts workers after a failure, how often it has restarted this one. Each
    /// attempt has a stream of its own, whose parts count from zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u64>,
    /// The name of the program.
    pub program: String,
    /// The machine that it ran on.
    pub host: String,
    /// The id of its process.
    pub pid: u32,
    /// Streams with the same value read the same clock.
    pub clock: String,
    /// The operating system's id of the worker's thread, by which a sampler finds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<u32>,
    /// What to add to a reading of `CLOCK_MONOTONIC` to get a timestamp of this stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monotonic_offset_ns: Option<u64>,
    /// Whether the stream may hold [`Capacity`](crate::ActivityType::Capacity) records.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub capacity_edges: bool,
    /// Whether the stream holds no records, but stack samples that were taken of the worker.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stacks: bool,
    /// The process's own and the far end of each TCP connection that it had at the start, as
    /// `HOST:PORT`. They tell runs apart whose processes have no run id in common.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub connections: Vec<(String, String)>,
    /// The secret that a listener beyond loopback asks for. Never stored in a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

impl Header {
    /// The header for `worker` of `workers`.
    pub fn new(worker: u64, workers: u64) -> Self {
        Self { worker, workers, ..Self::default() }
    }
}

/// Why a stream cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The stream does not begin with [`MAGIC`].
    #[error("it does not begin as a Tautline recording does")]
    NotARecording,
    /// The stream is in a later format.
    #[error(
        "it is in format version {0}, and this Tautline reads up to version {VERSION}: upgrade \
         Tautline"
    )]
    NewerVersion(u32),
    /// The header is cut short or fails its checksum.
    #[error("its header is cut short or damaged")]
    DamagedHeader,
    /// The checksums hold, but the content breaks the format.
    #[error("it breaks the recording format: {0}")]
    Malformed(&'static str),
}
