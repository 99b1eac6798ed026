//! The three Java compressors that Spark can write its event log with, besides zstd.
//!
//! Each stores a series of blocks that are compressed one by one, in a framing of its own. None of
//! them is the frame format that the `lz4` or `snzip` command reads.

use std::io::{self, Cursor, Read};

/// The most bytes in one block, before or after compression. This is lz4-java's own limit.
const MAX_BLOCK: usize = 32 << 20;

const LZ4_MAGIC: &[u8] = b"LZ4Block";
const LZ4_CHECKSUM_SEED: u32 = 0x9747_b28c;
const SNAPPY_MAGIC: &[u8] = b"\x82SNAPPY\0";

/// Reads and decompresses one block.
pub type Codec = fn(&mut dyn Read) -> io::Result<Vec<u8>>;

/// The codec of the stream that begins with the eight bytes `magic`.
pub fn recognise(magic: &[u8]) -> Option<Codec> {
    match magic {
        LZ4_MAGIC => Some(lz4_block),
        SNAPPY_MAGIC => Some(snappy_block),
        [b'Z', b'V', 0 | 1, ..] => Some(lzf_block),
        _ => None,
    }
}

pub struct Decoder<R> {
    input: R,
    codec: Codec,
    block: Cursor<Vec<u8>>,
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R, codec: Codec) -> Self {
        Self { input, codec, block: Cursor::default() }
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 {
            // A stream may end between two blocks, and nowhere else.
            let mut first = [0];
            if self.input.read(&mut first)? == 0 {
                return Ok(0);
            }
            self.block = Cursor::new((self.codec)(&mut first.as_slice().chain(&mut self.input))?);
        }
        self.block.read(buffer)
    }
}

fn array<const N: usize>(input: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn body(input: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; within_limit(length)?];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn within_limit(length: usize) -> io::Result<usize> {
    if length > MAX_BLOCK {
        let limit = MAX_BLOCK >> 20;
        let cause = format!("a compressed block is damaged, or past the limit of {limit} MiB");
        return Err(io::Error::other(cause));
    }
    Ok(length)
}

/// lz4-java writes its magic, a method, both lengths and a checksum before each block.
fn lz4_block(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    const STORED: u8 = 0x10;
    const COMPRESSED: u8 = 0x20;
    let damaged = || io::Error::other("an lz4 block is damaged");
    let head: [u8; 21] = array(input)?;
    let [stored, plain, checksum] =
        [9, 13, 17].map(|at| u32::from_le_bytes([0, 1, 2, 3].map(|byte| head[at + byte])));
    if !head.starts_with(LZ4_MAGIC) {
        return Err(damaged());
    }
    let (plain, bytes) = (within_limit(plain as usize)?, body(input, stored as usize)?);
    let bytes = match head[8] & 0xf0 {
        STORED => bytes,
        COMPRESSED => lz4_flex::decompress(&bytes, plain).map_err(|_| damaged())?,
        _ => return Err(damaged()),
    };
    // An empty block ends a stream, and has no checksum. Another stream may follow.
    let sound = bytes.is_empty()
        || xxhash_rust::xxh32::xxh32(&bytes, LZ4_CHECKSUM_SEED) & 0x0fff_ffff == checksum;
    if sound && bytes.len() == plain { Ok(bytes) } else { Err(damaged()) }
}

/// snappy-java opens each stream with its magic and two versions, and each block with its length.
fn snappy_block(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let length = array(input)?;
    if SNAPPY_MAGIC.starts_with(&length) {
        return array::<12>(input).map(|_| Vec::new());
    }
    let damaged = |_| io::Error::other("a snappy block is damaged");
    let bytes = body(input, u32::from_be_bytes(length) as usize)?;
    within_limit(snap::raw::decompress_len(&bytes).map_err(damaged)?)?;
    snap::raw::Decoder::new().decompress_vec(&bytes).map_err(damaged)
}

/// compress-lzf writes `ZV`, whether the block is compressed, its length, and if so its plain one.
fn lzf_block(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let damaged = || io::Error::other("an lzf block is damaged");
    let [b'Z', b'V', compressed @ (0 | 1), high, low] = array::<5>(input)? else {
        return Err(damaged());
    };
    let stored = usize::from(u16::from_be_bytes([high, low]));
    if compressed == 0 {
        return body(input, stored);
    }
    let plain = usize::from(u16::from_be_bytes(array(input)?));
    expand_lzf(&body(input, stored)?, plain).ok_or_else(damaged)
}

/// LZF is a series of literal runs and copies of earlier output. The top three bits of a control
/// byte are zero for a literal run, and otherwise the copy's length.
fn expand_lzf(mut packed: &[u8], length: usize) -> Option<Vec<u8>> {
    let mut plain = Vec::with_capacity(length);
    let next = |packed: &mut &[u8]| packed.split_off_first().map(|&byte| usize::from(byte));
    while let Some(control) = next(&mut packed).filter(|_| plain.len() <= length) {
        let copied = match control >> 5 {
            0 => {
                plain.extend_from_slice(packed.split_off(..=control)?);
                continue;
            }
            7 => 9 + next(&mut packed)?,
            short => 2 + short,
        };
        let distance = (((control & 0x1f) << 8) | next(&mut packed)?) + 1;
        let from = plain.len().checked_sub(distance)?;
        // A copy may overlap its own output, so it goes byte by byte.
        (from..from + copied).for_each(|at| plain.push(plain[at]));
    }
    (plain.len() == length).then_some(plain)
}
