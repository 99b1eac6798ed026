//! The envelope of a block: what lets it be found, checked and skipped without being understood.

use std::borrow::Cow;

use super::Error;

pub const SYNC: [u8; 4] = *b"\x89TLB";
pub const HEAD_BYTES: usize = 68;
/// The most bytes in a block's payload, stored or decompressed.
pub const MAX_PAYLOAD: usize = 16 << 20;
/// The most records in a block.
pub const MAX_RECORDS: u32 = 65_536;

pub const HEADER: u8 = 0;
pub const FACTS: u8 = 1;
pub const RECORDS: u8 = 2;
pub const WATERMARK: u8 = 3;
pub const GOODBYE: u8 = 4;

const PLAIN: u8 = 0;
const LZ4: u8 = 1;

/// What a block covers. A block with no records has only zeros here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// How many records it holds.
    pub records: u32,
    /// The timestamp of the first.
    pub first_time: u64,
    /// The timestamp of the last.
    pub last_time: u64,
    /// The least epoch among them.
    pub min_epoch: u64,
    /// The greatest.
    pub max_epoch: u64,
}

/// The fixed part at the front of a block.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub kind: u8,
    codec: u8,
    pub number: u64,
    pub stored_bytes: usize,
    plain_bytes: usize,
    pub extent: Extent,
    checksum: u32,
}

impl Head {
    /// The head at the front of `bytes`, if a sound one is there.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..HEAD_BYTES)?;
        let number = |at: usize, width: usize| {
            bytes[at..at + width].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
        };
        if bytes[..4] != SYNC || u64::from(crc32fast::hash(&bytes[..64])) != number(64, 4) {
            return None;
        }
        let head = Self {
            kind: bytes[4],
            codec: bytes[5],
            number: number(8, 8),
            stored_bytes: number(16, 4) as usize,
            plain_bytes: number(20, 4) as usize,
            extent: Extent {
                records: number(24, 4) as u32,
                first_time: number(28, 8),
                last_time: number(36, 8),
                min_epoch: number(44, 8),
                max_epoch: number(52, 8),
            },
            checksum: number(60, 4) as u32,
        };
        Some(head)
    }

    pub fn check_limits(&self) -> Result<(), Error> {
        if self.stored_bytes.max(self.plain_bytes) > MAX_PAYLOAD {
            Err(Error::Malformed("a block is larger than the limit of 16 MiB"))
        } else if self.extent.records > MAX_RECORDS {
            Err(Error::Malformed("a block has more than the limit of 65,536 records"))
        } else if self.extent.first_time > self.extent.last_time {
            Err(Error::Malformed("a block ends before it begins"))
        } else {
            Ok(())
        }
    }
}

/// One block whose checksums hold.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub(super) head: Head,
    bytes: &'a [u8],
}

impl<'a> Block<'a> {
    /// The block at the front of `bytes`, if a whole and sound one is there.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let head = Head::parse(bytes).filter(|head| head.check_limits().is_ok())?;
        let block = Self::trusted(head, bytes.get(..HEAD_BYTES + head.stored_bytes)?);
        (crc32fast::hash(&block.bytes[HEAD_BYTES..]) == head.checksum).then_some(block)
    }

    /// A block that `parse` has already accepted.
    pub(super) fn trusted(head: Head, bytes: &'a [u8]) -> Self {
        Self { head, bytes }
    }

    /// What it covers.
    pub fn extent(&self) -> Extent {
        self.head.extent
    }

    /// The block as it is stored.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(super) fn payload(&self) -> Result<Cow<'a, [u8]>, Error> {
        let stored = &self.bytes[HEAD_BYTES..];
        match self.head.codec {
            PLAIN => Ok(Cow::Borrowed(stored)),
            LZ4 => lz4_flex::decompress(stored, self.head.plain_bytes)
                .map(Cow::Owned)
                .map_err(|_| Error::Malformed("a block does not decompress")),
            _ => Err(Error::Malformed("a block has an unknown compression")),
        }
    }
}

/// Wraps `payload` as block `number` of its stream.
pub fn wrap(kind: u8, number: u64, extent: Extent, payload: &[u8]) -> Vec<u8> {
    let packed = lz4_flex::compress(payload);
    let (codec, stored) =
        if packed.len() < payload.len() { (LZ4, &packed[..]) } else { (PLAIN, payload) };
    let mut out = Vec::with_capacity(HEAD_BYTES + stored.len());
    out.extend(SYNC);
    out.extend([kind, codec, 0, 0]);
    out.extend(number.to_le_bytes());
    for value in [stored.len() as u32, payload.len() as u32, extent.records] {
        out.extend(value.to_le_bytes());
    }
    for value in [extent.first_time, extent.last_time, extent.min_epoch, extent.max_epoch] {
        out.extend(value.to_le_bytes());
    }
    out.extend(crc32fast::hash(stored).to_le_bytes());
    out.extend(crc32fast::hash(&out).to_le_bytes());
    out.extend_from_slice(stored);
    out
}
