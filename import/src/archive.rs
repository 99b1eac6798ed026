//! The files in a zip archive, such as the one that Spark's history server offers for download.
//!
//! They are read where they lie. No name in an archive is ever used as a path on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::rc::Rc;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use crate::Error;
use crate::input::{Detect, Expansion, Input};

const MAX_ENTRIES: usize = 100_000;

pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

/// One file in an archive.
pub struct Entry {
    /// The archive's path, followed by the entry's name.
    pub path: PathBuf,
    stored: Stored,
    deflated: bool,
    checksum: u32,
    /// All the entries of an archive share one allowance.
    expansion: Rc<Expansion>,
}

/// The files in `archive`, without the hidden ones that archivers and Hadoop add.
pub fn entries(archive: Input) -> Result<Vec<Entry>, Error> {
    let path = archive.path.clone();
    list(archive).map_err(Error::at(&path))
}

fn list(mut archive: Input) -> io::Result<Vec<Entry>> {
    // An archive's index is at its end, so one that comes through a pipe must be stored first.
    let file = Rc::new(if archive.in_place {
        File::open(&archive.path)?
    } else {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut archive.bytes, &mut copy)?;
        copy
    });
    let damaged = |cause: &dyn std::fmt::Display| {
        io::Error::other(format!("the zip archive is damaged or cut short ({cause})"))
    };
    let mut zip = ZipArchive::new(io::BufReader::new(&*file)).map_err(|cause| damaged(&cause))?;
    if zip.len() > MAX_ENTRIES {
        let cause = format!("it holds more than the limit of {MAX_ENTRIES} files");
        return Err(io::Error::other(cause));
    }
    let mut unclaimed = file.metadata()?.len();
    let expansion = if archive.in_place { Expansion::of(unclaimed) } else { archive.expansion() };
    let mut entries = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(|cause| damaged(&cause))?;
        let name = String::from_utf8_lossy(entry.name_raw());
        let parts = || name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
        if entry.is_dir() || parts().any(|part| part.starts_with('.')) {
            continue;
        }
        let deflated = entry.compression() == CompressionMethod::DEFLATE;
        if entry.encrypted() || !deflated && entry.compression() != CompressionMethod::STORE {
            return Err(io::Error::other(format!(
                "{name:?} is encrypted, or compressed with something other than deflate: unpack \
                 the archive first"
            )));
        }
        let left = entry.compressed_size();
        unclaimed = unclaimed.checked_sub(left).ok_or_else(|| damaged(&"its files overlap"))?;
        let offset = entry.data_start().ok_or_else(|| damaged(&"a file has no start"))?;
        entries.push(Entry {
            path: archive.path.join(parts().collect::<PathBuf>()),
            stored: Stored { file: file.clone(), offset, left },
            deflated,
            checksum: entry.crc32(),
            expansion: expansion.clone(),
        });
    }
    Ok(entries)
}

impl Entry {
    pub fn open(&self, detect: Detect) -> Result<Input, Error> {
        let bytes: Box<dyn Read> = match self.stored.clone() {
            stored if self.deflated => Box::new(DeflateDecoder::new(stored)),
            stored => Box::new(stored),
        };
        let checked = Checked { bytes: CrcReader::new(bytes), checksum: self.checksum };
        Input::new(&self.path, Box::new(checked), self.expansion.clone(), detect)
            .map_err(Error::at(&self.path))
    }
}

/// An entry's bytes as the archive holds them.
#[derive(Clone)]
struct Stored {
    file: Rc<File>,
    offset: u64,
    left: u64,
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(self.offset))?;
        let read = file.take(self.left).read(buffer)?;
        (self.offset, self.left) = (self.offset + read as u64, self.left - read as u64);
        Ok(read)
    }
}

/// Bytes that must have a checksum once they end.
struct Checked {
    bytes: CrcReader<Box<dyn Read>>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.bytes.read(buffer)?;
        if read == 0 && !buffer.is_empty() && self.bytes.crc().sum() != self.checksum {
            return Err(io::Error::other("it fails the zip archive's checksum"));
        }
        Ok(read)
    }
}
