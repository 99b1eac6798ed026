//! The folder that a new recording goes in.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use tautline_logformat::recording::EXTENSION;

/// A folder that can be written and held no recording. If it had to be made and nothing was put in
/// it, it goes away when this is dropped.
pub struct Folder {
    pub path: PathBuf,
    is_new: bool,
}

impl Folder {
    pub fn claim(path: &Path) -> Result<Self> {
        let folder = Self { path: path.into(), is_new: !path.exists() };
        let unusable = || format!("cannot record in {}", path.display());
        fs::create_dir_all(path).with_context(unusable)?;
        ensure!(
            !folder.holds_recording().with_context(unusable)?,
            "{} already holds a recording: choose another folder, or remove that one",
            path.display()
        );
        tempfile::tempfile_in(path).with_context(unusable)?;
        Ok(folder)
    }

    pub fn holds_recording(&self) -> io::Result<bool> {
        let mut files = fs::read_dir(&self.path)?.flatten();
        Ok(files.any(|file| file.path().extension().is_some_and(|it| it == EXTENSION)))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.is_new {
            // This fails unless it is empty.
            let _ = fs::remove_dir(&self.path);
        }
    }
}
