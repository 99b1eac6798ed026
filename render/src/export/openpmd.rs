//! An openPMD 1.1 series in the JSON form of openPMD-api: an iteration for each window, its edges
//! as a particle species, and its links as meshes of sender by receiver.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use tautline_analysis::catalog::printable;
use tautline_analysis::profile::Profile;
use tautline_logformat::ActivityType;
use tautline_pag::{Usage, Window};

use super::run::{Judged, Run};

/// A mesh has a cell for each pair of workers, in every iteration.
const MOST_WORKERS: usize = 1024;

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
    let mut edges = Vec::new();
    run.sheets(|sheet| {
        edges.extend(&sheet.edges);
        if !sheet.is_last {
            return Ok(());
        }
        let separator = if sheet.index > 0 { "," } else { "" };
        write!(out, "{separator}\n\"{}\":", sheet.window.epoch.unwrap_or(sheet.index))?;
        iteration(&sheet.window, &std::mem::take(&mut edges), &workers, out)
    })?;
    Ok(writeln!(out, "\n}}}}")?)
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

fn iteration(
    window: &Window,
    edges: &[Judged],
    workers: &[u64],
    out: &mut dyn Write,
) -> Result<()> {
    let attributes = json!({
        "time": typed("DOUBLE", window.start_ns as f64),
        "dt": typed("DOUBLE", window.length_ns() as f64),
        "timeUnitSI": typed("DOUBLE", NANOSECONDS.0),
        "latency": typed("LONG", long(window.latency_ns)),
    });
    write!(out, "{{\"attributes\":{attributes},\"meshes\":{{")?;
    let (size, row) = (workers.len(), |id| workers.partition_point(|&other| other < id));
    for (index, (name, unit, value)) in LINKS.into_iter().enumerate() {
        let mut cells = vec![0i64; size * size];
        for usage in &window.usage {
            if let Some((from, to)) = usage.charge.link() {
                let cell = &mut cells[row(from) * size + row(to)];
                *cell = cell.saturating_add(long(value(usage)));
            }
        }
        write!(out, "{}\"{name}\":", if index > 0 { "," } else { "" })?;
        let attributes = record_attributes(unit).into_iter().chain(grid_attributes()).collect();
        component(out, attributes, unit, "LONG", &cells, &[size, size])?;
    }

    write!(out, "}},\"particles\":{{\"edges\":{{\"participation\":")?;
    let shape = [edges.len()];
    let shares: Vec<_> = edges.iter().map(|it| it.edge.participation).collect();
    component(out, record_attributes(NUMBER), NUMBER, "DOUBLE", &shares, &shape)?;
    for (name, unit, value) in EDGES {
        write!(out, ",\"{name}\":")?;
        let values: Vec<_> = edges.iter().map(|edge| long(value(edge))).collect();
        component(out, record_attributes(unit), unit, "LONG", &values, &shape)?;
    }
    // The standard requires a position. An edge's is the row of the worker on which it ends.
    let place = |it: &Judged| it.edge.charge.worker().or(it.edge.charge.link().map(|link| link.1));
    let rows: Vec<_> = edges.iter().map(|it| place(it).map_or(0, row) as f64).collect();
    for (name, values) in [("position", rows), ("positionOffset", vec![0.0; edges.len()])] {
        write!(out, ",\"{name}\":{{\"attributes\":{},\"x\":", json!(record_attributes(LENGTH)))?;
        component(out, Attributes::new(), LENGTH, "DOUBLE", &values, &shape)?;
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

/// Writes a component of one or two dimensions: as a constant if its values never vary.
fn component<T: Serialize + PartialEq + Default>(
    out: &mut dyn Write,
    mut attributes: Attributes,
    unit: Unit,
    datatype: &str,
    values: &[T],
    shape: &[usize],
) -> Result<()> {
    attributes.insert("unitSI", typed("DOUBLE", unit.0));
    let is_constant = values.iter().all(|value| *value == values[0]);
    if is_constant {
        attributes.insert("value", typed(datatype, values.first().unwrap_or(&T::default())));
        attributes.insert("shape", typed("VEC_ULONG", shape));
    }
    write!(out, "{{\"attributes\":")?;
    serde_json::to_writer(&mut *out, &attributes)?;
    if !is_constant {
        write!(out, ",\"datatype\":\"{datatype}\",\"data\":")?;
        match *shape {
            [_, width] => {
                serde_json::to_writer(&mut *out, &values.chunks(width).collect::<Vec<_>>())?
            }
            _ => serde_json::to_writer(&mut *out, values)?,
        }
    }
    Ok(write!(out, "}}")?)
}
