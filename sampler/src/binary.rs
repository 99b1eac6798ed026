//! An executable or a shared library that a sampled process has loaded.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use memmap2::{Mmap, MmapMut};

/// A binary, kept open so that it can still be read after a rebuild has replaced it.
pub struct Binary {
    /// The name of its file, without the folder.
    pub name: String,
    /// Whether it is a process's own executable.
    pub is_program: bool,
    pub bytes: Mmap,
    file: Option<(File, PathBuf)>,
}

impl Binary {
    /// The binary in `file`, which was at `path` when it was loaded.
    pub fn new(file: File, path: PathBuf, is_program: bool) -> io::Result<Self> {
        // SAFETY: the mapping is only read. Linkers and package managers replace a binary instead
        // of writing into it, which would also break every process that has it loaded.
        let bytes = unsafe { Mmap::map(&file)? };
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, is_program, bytes, file: Some((file, path)) })
    }

    /// A binary that has no file, as the kernel's own library has none.
    pub fn in_memory(name: &str, content: &[u8]) -> io::Result<Self> {
        let mut bytes = MmapMut::map_anon(content.len())?;
        bytes.copy_from_slice(content);
        Ok(Self {
            name: name.into(),
            is_program: false,
            bytes: bytes.make_read_only()?,
            file: None,
        })
    }

    /// A path that leads to it now. Its own is best, since split debug information lies beside that.
    pub fn path(&self) -> Option<PathBuf> {
        let (file, path) = self.file.as_ref()?;
        let (own, there) = (file.metadata().ok()?, path.metadata());
        match there.is_ok_and(|there| (there.dev(), there.ino()) == (own.dev(), own.ino())) {
            true => Some(path.clone()),
            false => Some(format!("/proc/self/fd/{}", file.as_raw_fd()).into()),
        }
    }

    pub fn built_at(&self) -> Option<SystemTime> {
        self.file.as_ref()?.0.metadata().ok()?.modified().ok()
    }
}
