//! The tokens that guard the ports.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result};

#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn random() -> Result<Self> {
        let mut bytes = [0; 16];
        File::open("/dev/urandom")
            .and_then(|mut source| source.read_exact(&mut bytes))
            .context("cannot read /dev/urandom to make a token")?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    /// `TAUTLINE_TOKEN`, read as the adapter reads it.
    pub fn from_environment() -> Option<Self> {
        let token = std::env::var_os("TAUTLINE_TOKEN")?.to_string_lossy().trim().to_owned();
        (!token.is_empty()).then_some(Self(token))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Takes as long wherever the first difference is.
    pub fn is(&self, offered: &str) -> bool {
        let differences = self.0.bytes().zip(offered.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b));
        (self.0.len() == offered.len()) & (std::hint::black_box(differences) == 0)
    }
}
