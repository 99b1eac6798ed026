//! The analysed run in forms that other tools read. Each is written window by window.

pub mod csv;
pub mod dot;
pub mod folded;
pub mod openpmd;
pub mod parquet;
pub mod perfetto;
mod run;
mod tables;

pub use run::Run;
pub use tables::{Source, Table};
