//! An openPMD 1.1 series in the JSON form of openPMD-api: an iteration for each window, its edges
//! as a particle species, and its links as meshes of sender by receiver.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use tautline_analysis::catalog::printable;
use tautline_analysis::profile::Profile;
use tautline_analysis::spool::failed;
use tautline_logformat::ActivityType;
use tautline_pag::{Usage, Window};
use tempfile::SpooledTempFile;

use super::run::{Judged, Run};

/// A mesh has a cell for each pair of workers, in every iteration.
const MOST_WORKERS: usize = 1024;
/// A column with more text than this waits in a temporary file until its iteration is whole.
const COLUMN_BYTES: usize = 1 << 20;

/// The unit in SI, and the powers of the seven base quantities.
type Unit = (f64, [f64; 7]);

const NANOSECONDS: Unit = (1e-9, [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
const NUMBER: Unit = (1.0, [0.0; 7]);
const LENGTH: Unit = (1.0, [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);

/// A record's name and unit, and its value for an edge or a link.
type Record<Item> = (&'static str, Unit, fn(&Item) -> Option<u64>);

const EDGES: [Record<Judged>; 13] = [
    ("worker", NUMBER, |it| it.edge.charge.worker()),
    ("from_worker", NUMBER, |it| Some(it.edge.charge.link()?.0)),
    ("to_worker", NUMBER, |it| Some(it.edge.charge.link()?.1)),
    ("operator_id", NUMBER, |it| it.edge.charge.operator()),
    ("activity", NUMBER, |it| Some(it.edge.charge.activity() as u64)),
    ("start", NANOSECONDS, |it| Some(it.edge.start_ns)),
    ("end", NANOSECONDS, |it| Some(it.edge.end_ns)),
    ("duration", NANOSECONDS, |it| Some(it.duration_ns())),
    ("slack", NANOSECONDS, |it| it.slack_ns),
    ("records", NUMBER, |it| Some(it.edge.records)),
    ("blocked", NUMBER, |it| Some(it.edge.blocked.into())),
    ("on_path", NUMBER, |it| Some(it.on_path.into())),
    ("on_epoch_path", NUMBER, |it| Some(it.on_epoch_path.into())),
];

const LINKS: [Record<Usage>; 4] = [
    ("link_messages", NUMBER, |it| Some(it.count)),
    ("link_records", NUMBER, |it| Some(it.records_in)),
    ("link_flight", NANOSECONDS, |it| Some(it.total_ns)),
    ("link_path", NANOSECONDS, |it| Some(it.path_ns)),
];

pub fn ensure_fits(workers: usize) -> Result<()> {
    ensure!(
        workers <= MOST_WORKERS,
        "openPMD's link matrix has a limit of {MOST_WORKERS} workers, and this run has \
         {workers}: use --to parquet"
    );
    Ok(())
}

pub fn write(run: Run, out: &mut dyn Write) -> Result<()> {
    let widths = json!({"CHAR": 1, "UINT": 4, "LONG": 8, "ULONG": 8, "FLOAT": 4, "DOUBLE": 8});
    let (attributes, workers) = (series_attributes(&run.profile), run.profile.workers.clone());
    write!(out, "{{\"attributes\":{attributes},\"platform_byte_widths\":{widths},\"data\":{{")?;
    let mut edges = Edges::default();
    run.sheets(|sheet| {
        sheet.edges.iter().try_for_each(|edge| edges.push(edge, &workers)).with_context(failed)?;
        if !sheet.is_last {
            return Ok(());
        }
        let separator = if sheet.index > 0 { "," } else { "" };
        write!(out, "{separator}\n\"{}\":", sheet.window.epoch.unwrap_or(sheet.index))?;
        iteration(&sheet.window, std::mem::take(&mut edges), &workers, out)
    })?;
    Ok(writeln!(out, "\n}}}}")?)
}

/// The edges of one iteration, column by column.
#[derive(Default)]
struct Edges {
    participation: Column<f64>,
    records: [Column<i64>; EDGES.len()],
    position: Column<f64>,
}

impl Edges {
    fn push(&mut self, judged: &Judged, workers: &[u64]) -> io::Result<()> {
        for (column, (_, _, value)) in self.records.iter_mut().zip(&EDGES) {
            column.push(long(value(judged)))?;
        }
        // The standard requires a position. An edge's is the row of the worker on which it ends.
        let charge = judged.edge.charge;
        let worker = charge.worker().or(charge.link().map(|link| link.1));
        self.position.push(worker.map_or(0, |id| row(workers, id)) as f64)?;
        self.participation.push(judged.edge.participation)
    }
}

#[derive(Default)]
struct Column<T> {
    first: T,
    len: usize,
    /// Each value with a comma before it, once one has differed from the first.
    text: Option<BufWriter<SpooledTempFile>>,
}

impl<T: Copy + PartialEq + Serialize> Column<T> {
    fn push(&mut self, value: T) -> io::Result<()> {
        if self.len == 0 {
            self.first = value;
        } else if self.text.is_some() || value != self.first {
            let unwritten = if self.text.is_none() { self.len } else { 0 };
            let spool = || BufWriter::new(SpooledTempFile::new(COLUMN_BYTES));
            let text = self.text.get_or_insert_with(spool);
            for value in std::iter::repeat_n(self.first, unwritten).chain([value]) {
                text.write_all(b",")?;
                serde_json::to_writer(&mut *text, &value)?;
            }
        }
        self.len += 1;
        Ok(())
    }

    fn into_data(self) -> Result<Data> {
        let Some(text) = self.text else { return Ok(Data::Constant(json!(self.first))) };
        let mut text = text.into_inner().map_err(|it| it.into_error()).with_context(failed)?;
        text.seek(SeekFrom::Start(1)).with_context(failed)?;
        Ok(Data::Json(Box::new(b"[".chain(text).chain(&b"]"[..]))))
    }
}

/// The values of a component. openPMD stores those that never vary as one.
enum Data {
    Constant(Value),
    Json(Box<dyn Read>),
}

fn row(workers: &[u64], worker: u64) -> usize {
    workers.partition_point(|&other| other < worker)
}

fn typed(datatype: &str, value: impl Serialize) -> Value {
    json!({"datatype": datatype, "value": value})
}

/// openPMD has no null, so -1 stands for it.
fn long(value: Option<u64>) -> i64 {
    value.map_or(-1, u64::cast_signed)
}

fn series_attributes(profile: &Profile) -> Value {
    let catalog = &profile.catalog;
    let mut attributes = json!({"openPMDextension": typed("UINT", 0)});
    for (key, text) in [
        ("openPMD", "1.1.0"),
        ("basePath", "/data/%T/"),
        ("iterationEncoding", "groupBased"),
        ("iterationFormat", "/data/%T/"),
        ("meshesPath", "meshes/"),
        ("particlesPath", "particles/"),
        ("software", "Tautline"),
        ("softwareVersion", env!("CARGO_PKG_VERSION")),
    ] {
        attributes[key] = typed("STRING", text);
    }
    let label = |id| catalog.located(id).unwrap_or_else(|| printable(&catalog.name(id)));
    let operators = profile.operators.keys().map(|&id| (id, label(id)));
    let legends: [(_, Vec<_>); 3] = [
        ("worker", profile.workers.iter().map(|&id| (id, catalog.worker(id))).collect()),
        ("operator", operators.collect()),
        ("activity", ActivityType::ALL.iter().map(|&it| (it as u64, it.to_string())).collect()),
    ];
    for (what, legend) in legends.into_iter().filter(|(_, legend)| !legend.is_empty()) {
        let (ids, names): (Vec<_>, Vec<_>) =
            legend.into_iter().map(|(id, name)| (id.cast_signed(), name)).unzip();
        attributes[format!("{what}Ids")] = typed("VEC_LONG", ids);
        attributes[format!("{what}Names")] = typed("VEC_STRING", names);
    }
    attributes
}

fn iteration(window: &Window, edges: Edges, workers: &[u64], out: &mut dyn Write) -> Result<()> {
    let attributes = json!({
        "time": typed("DOUBLE", window.start_ns as f64),
        "dt": typed("DOUBLE", window.length_ns() as f64),
        "timeUnitSI": typed("DOUBLE", NANOSECONDS.0),
        "latency": typed("LONG", long(window.latency_ns)),
    });
    write!(out, "{{\"attributes\":{attributes},\"meshes\":{{")?;
    let size = workers.len();
    for (index, (name, unit, value)) in LINKS.into_iter().enumerate() {
        let mut cells = vec![0i64; size * size];
        for usage in &window.usage {
            if let Some((from, to)) = usage.charge.link() {
                let cell = &mut cells[row(workers, from) * size + row(workers, to)];
                *cell = cell.saturating_add(long(value(usage)));
            }
        }
        write!(out, "{}\"{name}\":", if index > 0 { "," } else { "" })?;
        let attributes = record_attributes(unit).into_iter().chain(grid_attributes()).collect();
        let data = if cells.iter().all(|cell| *cell == cells[0]) {
            Data::Constant(cells[0].into())
        } else {
            let rows: Vec<_> = cells.chunks(size).collect();
            Data::Json(Box::new(io::Cursor::new(serde_json::to_vec(&rows)?)))
        };
        component(out, attributes, unit, "LONG", data, &[size, size])?;
    }

    write!(out, "}},\"particles\":{{\"edges\":{{\"participation\":")?;
    let (shape, shares) = ([edges.position.len], edges.participation.into_data()?);
    component(out, record_attributes(NUMBER), NUMBER, "DOUBLE", shares, &shape)?;
    for ((name, unit, _), column) in EDGES.into_iter().zip(edges.records) {
        write!(out, ",\"{name}\":")?;
        component(out, record_attributes(unit), unit, "LONG", column.into_data()?, &shape)?;
    }
    let (position, offset) = (edges.position.into_data()?, Data::Constant(0.0.into()));
    for (name, data) in [("position", position), ("positionOffset", offset)] {
        write!(out, ",\"{name}\":{{\"attributes\":{},\"x\":", json!(record_attributes(LENGTH)))?;
        component(out, Attributes::new(), LENGTH, "DOUBLE", data, &shape)?;
        write!(out, "}}")?;
    }
    Ok(write!(out, "}}}}}}")?)
}

type Attributes = BTreeMap<&'static str, Value>;

fn record_attributes(unit: Unit) -> Attributes {
    [("timeOffset", typed("FLOAT", 0.0)), ("unitDimension", typed("ARR_DBL_7", unit.1))].into()
}

fn grid_attributes() -> [(&'static str, Value); 7] {
    [
        ("geometry", typed("STRING", "cartesian")),
        ("dataOrder", typed("STRING", "C")),
        ("axisLabels", typed("VEC_STRING", ["from", "to"])),
        ("gridSpacing", typed("VEC_DOUBLE", [1.0; 2])),
        ("gridGlobalOffset", typed("VEC_DOUBLE", [0.0; 2])),
        ("gridUnitSI", typed("DOUBLE", 1.0)),
        ("position", typed("VEC_DOUBLE", [0.0; 2])),
    ]
}

fn component(
    out: &mut dyn Write,
    mut attributes: Attributes,
    unit: Unit,
    datatype: &str,
    data: Data,
    shape: &[usize],
) -> Result<()> {
    attributes.insert("unitSI", typed("DOUBLE", unit.0));
    if let Data::Constant(value) = &data {
        attributes.insert("value", typed(datatype, value));
        attributes.insert("shape", typed("VEC_ULONG", shape));
    }
    write!(out, "{{\"attributes\":")?;
    serde_json::to_writer(&mut *out, &attributes)?;
    if let Data::Json(mut text) = data {
        write!(out, ",\"datatype\":\"{datatype}\",\"data\":")?;
        io::copy(&mut text, out)?;
    }
    Ok(write!(out, "}}")?)
}
