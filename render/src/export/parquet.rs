//! A table as Parquet, one row group at a time.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use tautline_logformat::ActivityType;

use super::tables::{Cell, Kind, Source};

const ROWS_IN_A_GROUP: usize = 1 << 16;

pub fn write(source: Source, out: impl Write + Send) -> Result<()> {
    let fields: String = source.columns().into_iter().map(field).collect();
    let schema = parse_message_type(&format!("message tautline {{ {fields} }}"))?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))?;
    let mut columns: Vec<_> = source.columns().iter().map(|_| Column::default()).collect();
    source.rows(|cells| {
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
        if columns[0].present.len() < ROWS_IN_A_GROUP {
            Ok(())
        } else {
            write_group(&mut file, &mut columns)
        }
    })?;
    if !columns[0].present.is_empty() {
        write_group(&mut file, &mut columns)?;
    }
    file.close()?;
    Ok(())
}

fn field((name, kind): (&str, Kind)) -> String {
    match kind {
        Kind::Id => format!("optional int64 {name} (INTEGER(64, false));"),
        Kind::Amount => format!("optional int64 {name};"),
        Kind::Share => format!("optional double {name};"),
        Kind::Flag => format!("optional boolean {name};"),
        Kind::Text => format!("optional binary {name} (STRING);"),
    }
}

/// One column of a row group. It fills only the list of its own kind.
#[derive(Default)]
struct Column {
    /// Parquet's definition levels: 0 for a null.
    present: Vec<i16>,
    wholes: Vec<i64>,
    reals: Vec<f64>,
    flags: Vec<bool>,
    texts: Vec<ByteArray>,
    /// Equal texts share their bytes, however long they are.
    names: HashMap<String, ByteArray>,
    activities: HashMap<ActivityType, ByteArray>,
}

impl Column {
    fn push(&mut self, cell: &Cell) {
        self.present.push(i16::from(!matches!(cell, Cell::Null)));
        match *cell {
            Cell::Null => {}
            Cell::Whole(number) => self.wholes.push(number.cast_signed()),
            Cell::Real(number) => self.reals.push(number),
            Cell::Flag(flag) => self.flags.push(flag),
            Cell::Activity(activity) => {
                let name = || activity.to_string().into_bytes().into();
                self.texts.push(self.activities.entry(activity).or_insert_with(name).clone());
            }
            Cell::Text(text) => {
                let known = self.names.get(text).cloned();
                let intern = || self.names.entry(text.into()).or_insert(text.into()).clone();
                self.texts.push(known.unwrap_or_else(intern));
            }
        }
    }
}

fn write_group<W: Write + Send>(
    file: &mut SerializedFileWriter<W>,
    columns: &mut [Column],
) -> Result<()> {
    let mut group = file.next_row_group()?;
    for column in columns.iter_mut().map(std::mem::take) {
        let mut writer = group.next_column()?.context("the schema lacks a column")?;
        let present = Some(&column.present[..]);
        match writer.untyped() {
            ColumnWriter::Int64ColumnWriter(it) => it.write_batch(&column.wholes, present, None)?,
            ColumnWriter::DoubleColumnWriter(it) => it.write_batch(&column.reals, present, None)?,
            ColumnWriter::BoolColumnWriter(it) => it.write_batch(&column.flags, present, None)?,
            ColumnWriter::ByteArrayColumnWriter(it) => {
                it.write_batch(&column.texts, present, None)?
            }
            _ => anyhow::bail!("the schema has a column of no known kind"),
        };
        writer.close()?;
    }
    group.close()?;
    Ok(())
}
