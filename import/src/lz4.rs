//! The block stream of lz4-java, which Spark writes. It is not the LZ4 frame format.

use std::io::{self, Cursor, Read};

pub const MAGIC: &[u8; 8] = b"LZ4Block";

const HEAD_BYTES: usize = 21;
/// lz4-java's own limit.
const MAX_BLOCK: usize = 1 << 25;
const CHECKSUM_SEED: u32 = 0x9747_b28c;
const STORED: u8 = 0x10;
const COMPRESSED: u8 = 0x20;

pub struct Decoder<R> {
    input: R,
    block: Cursor<Vec<u8>>,
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R) -> Self {
        Self { input, block: Cursor::default() }
    }

    fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut head = [0; HEAD_BYTES];
        if self.input.read(&mut head[..1])? == 0 {
            return Ok(None);
        }
        self.input.read_exact(&mut head[1..])?;
        let [stored, plain, checksum] =
            [9, 13, 17].map(|at| u32::from_le_bytes([0, 1, 2, 3].map(|byte| head[at + byte])));
        let damaged = || io::Error::other("an lz4 block is damaged");
        if !head.starts_with(MAGIC) || stored.max(plain) as usize > MAX_BLOCK {
            return Err(damaged());
        }
        let mut bytes = vec![0; stored as usize];
        self.input.read_exact(&mut bytes)?;
        let bytes = match head[8] & 0xf0 {
            STORED => bytes,
            COMPRESSED => lz4_flex::decompress(&bytes, plain as usize).map_err(|_| damaged())?,
            _ => return Err(damaged()),
        };
        // An empty block ends a stream, and has no checksum. Another stream may follow.
        let sound = bytes.is_empty()
            || xxhash_rust::xxh32::xxh32(&bytes, CHECKSUM_SEED) & 0x0fff_ffff == checksum;
        if sound && bytes.len() == plain as usize { Ok(Some(bytes)) } else { Err(damaged()) }
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 {
            let Some(block) = self.next_block()? else { return Ok(0) };
            self.block = Cursor::new(block);
        }
        self.block.read(buffer)
    }
}
