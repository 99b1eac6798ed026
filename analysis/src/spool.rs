//! A list that lives in a temporary file, for what would not fit in memory.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Each item is stored between two copies of its length, so the list reads both ways.
pub struct Spool<T> {
    file: BufWriter<File>,
    len: u64,
    buffer: Vec<u8>,
    items: PhantomData<T>,
}

/// What to say if a temporary file cannot be made, written or read.
pub fn failed() -> String {
    format!("cannot use a temporary file in {}", std::env::temp_dir().display())
}

impl<T: Serialize + DeserializeOwned> Spool<T> {
    pub fn new() -> Result<Self> {
        let file = BufWriter::new(tempfile::tempfile().with_context(failed)?);
        Ok(Self { file, len: 0, buffer: Vec::new(), items: PhantomData })
    }

    pub fn push(&mut self, item: &T) -> Result<()> {
        self.buffer.clear();
        rmp_serde::encode::write(&mut self.buffer, item)?;
        let length = (self.buffer.len() as u64).to_le_bytes();
        self.len += 1;
        [&length[..], &self.buffer, &length]
            .iter()
            .try_for_each(|part| self.file.write_all(part))
            .with_context(failed)
    }

    /// The items, first to last.
    pub fn forwards(self) -> Result<impl Iterator<Item = Result<T>>> {
        let (mut file, len) = self.finish()?;
        file.rewind()?;
        let mut file = BufReader::new(file);
        Ok((0..len).map(move |_| {
            let length = read_length(&mut file)?;
            let item = read_item(&mut file, length);
            file.seek_relative(8)?;
            item
        }))
    }

    /// The items, last to first.
    pub fn backwards(self) -> Result<impl Iterator<Item = Result<T>>> {
        let (mut file, len) = self.finish()?;
        let mut end = file.stream_position()?;
        Ok((0..len).map(move |_| {
            file.seek(SeekFrom::Start(end - 8))?;
            let length = read_length(&mut file)?;
            end -= length + 16;
            file.seek(SeekFrom::Start(end + 8))?;
            read_item(&mut file, length)
        }))
    }

    fn finish(self) -> Result<(File, u64)> {
        let file = self.file.into_inner().map_err(|error| error.into_error());
        Ok((file.with_context(failed)?, self.len))
    }
}

fn read_length(file: &mut impl Read) -> Result<u64> {
    let mut bytes = [0; 8];
    file.read_exact(&mut bytes).with_context(failed)?;
    Ok(u64::from_le_bytes(bytes))
}

fn read_item<T: DeserializeOwned>(file: &mut impl Read, length: u64) -> Result<T> {
    let mut bytes = vec![0; length as usize];
    file.read_exact(&mut bytes).with_context(failed)?;
    Ok(rmp_serde::from_slice(&bytes)?)
}
