//! A table as CSV that is safe to open in a spreadsheet.

use std::fmt::Write as _;
use std::io::{self, Write};

use anyhow::Result;
use tautline_analysis::catalog::printable;

use super::tables::{Cell, Source};

pub fn write(source: Source, out: impl Write) -> Result<()> {
    let (mut csv, mut field) = (csv::Writer::from_writer(out), String::new());
    csv.write_record(source.columns().iter().map(|column| column.0)).map_err(plain)?;
    source.rows(|cells| {
        for cell in cells {
            field.clear();
            match cell {
                Cell::Null => {}
                Cell::Whole(number) => write!(field, "{number}")?,
                // Debug keeps the decimal point, and gives tiny shares an exponent.
                Cell::Real(number) => write!(field, "{number:?}")?,
                Cell::Flag(flag) => write!(field, "{flag}")?,
                Cell::Activity(activity) => write!(field, "{activity}")?,
                Cell::Text(text) => field = inert(text),
            }
            csv.write_field(&field).map_err(plain)?;
        }
        csv.write_record(None::<&[u8]>).map_err(plain)
    })?;
    Ok(csv.flush()?)
}

/// An apostrophe keeps a spreadsheet from running a name as a formula.
fn inert(name: &str) -> String {
    let name = printable(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}

/// The library hides the cause, by which a closed pipe is told from a failure.
fn plain(error: csv::Error) -> anyhow::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), cause.to_string()).into(),
        _ => error.into(),
    }
}
