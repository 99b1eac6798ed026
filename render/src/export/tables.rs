//! The tables that CSV and Parquet hold. Each column is defined once, with how to fill it.

use std::collections::BTreeMap;

use anyhow::Result;
use tautline_analysis::catalog::Catalog;
use tautline_analysis::profile::{Breakdown, Profile, is_work};
use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Usage};

use super::run::{Judged, Run, Sheet};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Table {
    /// A row for each edge of the graph
    #[default]
    Edges,
    /// A row of metrics for each epoch
    Epochs,
    /// A row for each epoch and each operator's activity on a worker, or link
    Usage,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// A number that only names something, and may need all 64 bits.
    Id,
    /// A time or a count. Readers get it signed, so that they can subtract.
    Amount,
    Share,
    Flag,
    Text,
}

pub enum Cell<'a> {
    Null,
    Whole(u64),
    Real(f64),
    Flag(bool),
    Text(&'a str),
    Activity(ActivityType),
}

/// What a column can see besides its row.
struct Context<'a> {
    sheet: &'a Sheet,
    names: &'a Names,
    catalog: &'a Catalog,
}

/// Each operator's name, scopes and label, looked up once.
struct Names(BTreeMap<u64, (String, String, String)>);

impl Names {
    fn new(profile: &Profile) -> Self {
        let catalog = &profile.catalog;
        let names =
            |&id: &u64| (id, (catalog.name(id), catalog.scopes(id).join("/"), catalog.title(id)));
        Self(profile.operators.keys().map(names).collect())
    }

    fn name(&self, charge: &Charge) -> Option<&str> {
        Some(&self.0.get(&charge.operator()?)?.0)
    }

    fn label(&self, charge: &Charge) -> Option<&str> {
        Some(&self.0.get(&charge.operator()?)?.2)
    }

    /// Such as `Dataflow/Iterate`.
    fn scopes(&self, charge: &Charge) -> Option<&str> {
        Some(&*self.0.get(&charge.operator()?)?.1).filter(|scopes| !scopes.is_empty())
    }
}

type Column<Row> = (&'static str, Kind, for<'a> fn(&Context<'a>, &Row) -> Cell<'a>);

fn whole<'a>(value: Option<u64>) -> Cell<'a> {
    value.map_or(Cell::Null, Cell::Whole)
}

fn text(value: Option<&str>) -> Cell<'_> {
    value.map_or(Cell::Null, Cell::Text)
}

trait Charged {
    fn charge(&self) -> &Charge;
}

impl Charged for Judged {
    fn charge(&self) -> &Charge {
        &self.edge.charge
    }
}

impl Charged for Usage {
    fn charge(&self) -> &Charge {
        &self.charge
    }
}

fn window_columns<Row>() -> Vec<Column<Row>> {
    vec![
        ("epoch", Kind::Id, |it, _| whole(it.sheet.epoch)),
        ("window_index", Kind::Amount, |it, _| Cell::Whole(it.sheet.index)),
    ]
}

fn charge_columns<Row: Charged>() -> Vec<Column<Row>> {
    let own: [Column<Row>; 7] = [
        ("worker", Kind::Id, |_, row| whole(row.charge().worker())),
        ("from_worker", Kind::Id, |_, row| whole(row.charge().link().map(|link| link.0))),
        ("to_worker", Kind::Id, |_, row| whole(row.charge().link().map(|link| link.1))),
        ("operator_id", Kind::Id, |_, row| whole(row.charge().operator())),
        ("operator", Kind::Text, |it, row| text(it.names.name(row.charge()))),
        ("scopes", Kind::Text, |it, row| text(it.names.scopes(row.charge()))),
        ("activity", Kind::Text, |_, row| Cell::Activity(row.charge().activity())),
    ];
    [&window_columns()[..], &own].concat()
}

/// This column comes last, so that the others keep the positions that readers rely on.
fn label_column<Row: Charged>() -> Column<Row> {
    ("label", Kind::Text, |it, row| text(it.names.label(row.charge())))
}

fn edge_columns() -> Vec<Column<Judged>> {
    let own: [Column<Judged>; 9] = [
        ("start_ns", Kind::Amount, |_, row| Cell::Whole(row.edge.start_ns)),
        ("end_ns", Kind::Amount, |_, row| Cell::Whole(row.edge.end_ns)),
        ("duration_ns", Kind::Amount, |_, row| Cell::Whole(row.duration_ns())),
        ("records", Kind::Amount, |_, row| Cell::Whole(row.edge.records)),
        ("blocked", Kind::Flag, |_, row| Cell::Flag(row.edge.blocked)),
        ("participation", Kind::Share, |_, row| Cell::Real(row.edge.participation)),
        ("slack_ns", Kind::Amount, |_, row| whole(row.slack_ns)),
        ("on_path", Kind::Flag, |_, row| Cell::Flag(row.on_path)),
        ("on_epoch_path", Kind::Flag, |_, row| Cell::Flag(row.on_epoch_path)),
    ];
    [&charge_columns()[..], &own, &[label_column()]].concat()
}

fn usage_columns() -> Vec<Column<Usage>> {
    let own: [Column<Usage>; 7] = [
        ("path_ns", Kind::Amount, |_, row| Cell::Whole(row.path_ns)),
        ("participation", Kind::Share, |_, row| Cell::Real(row.participation)),
        ("total_ns", Kind::Amount, |_, row| Cell::Whole(row.total_ns)),
        ("count", Kind::Amount, |_, row| Cell::Whole(row.count)),
        ("longest_ns", Kind::Amount, |_, row| Cell::Whole(row.longest_ns)),
        ("records_in", Kind::Amount, |_, row| Cell::Whole(row.records_in)),
        ("records_out", Kind::Amount, |_, row| Cell::Whole(row.records_out)),
    ];
    [&charge_columns()[..], &own, &[label_column()]].concat()
}

/// The operator with the most of a window's path, and how much.
type Top = Option<(Charge, u64)>;

fn top(sheet: &Sheet) -> Top {
    let usage = &sheet.window.usage;
    let (id, ns) = *Breakdown::of_path(usage).by_operator.first()?;
    Some((usage.iter().find(|usage| usage.charge.operator() == Some(id))?.charge, ns))
}

fn epoch_columns() -> Vec<Column<Top>> {
    fn sum<'a>(it: &Context, test: fn(&Charge) -> bool, value: fn(&Usage) -> u64) -> Cell<'a> {
        let chosen = it.sheet.window.usage.iter().filter(|usage| test(&usage.charge));
        Cell::Whole(chosen.map(value).fold(0, u64::saturating_add))
    }
    fn is_message(charge: &Charge) -> bool {
        charge.link().is_some()
    }
    let own: [Column<Top>; 15] = [
        ("name", Kind::Text, |it, _| {
            text(it.sheet.epoch.and_then(|epoch| Some(&**it.catalog.epochs.get(&epoch)?)))
        }),
        ("start_ns", Kind::Amount, |it, _| Cell::Whole(it.sheet.window.start_ns)),
        ("end_ns", Kind::Amount, |it, _| Cell::Whole(it.sheet.window.end_ns)),
        ("duration_ns", Kind::Amount, |it, _| Cell::Whole(it.sheet.window.length_ns())),
        ("latency_ns", Kind::Amount, |it, _| whole(it.sheet.window.latency_ns)),
        ("path_work_ns", Kind::Amount, |it, _| sum(it, is_work, |usage| usage.path_ns)),
        ("path_message_ns", Kind::Amount, |it, _| sum(it, is_message, |usage| usage.path_ns)),
        ("path_idle_ns", Kind::Amount, |it, _| {
            sum(it, |charge| !is_work(charge) && !is_message(charge), |usage| usage.path_ns)
        }),
        ("top_operator_id", Kind::Id, |_, top| whole(top.and_then(|top| top.0.operator()))),
        ("top_operator", Kind::Text, |it, top| text(top.and_then(|top| it.names.name(&top.0)))),
        ("top_operator_ns", Kind::Amount, |_, top| whole(top.map(|top| top.1))),
        ("busy_ns", Kind::Amount, |it, _| sum(it, is_work, |usage| usage.total_ns)),
        ("messages", Kind::Amount, |it, _| sum(it, is_message, |usage| usage.count)),
        ("records_exchanged", Kind::Amount, |it, _| sum(it, is_message, |usage| usage.records_in)),
        ("top_label", Kind::Text, |it, top| text(top.and_then(|top| it.names.label(&top.0)))),
    ];
    [&window_columns()[..], &own].concat()
}

/// One table of a run.
pub struct Source {
    pub run: Run,
    pub table: Table,
}

impl Source {
    pub(super) fn columns(&self) -> Vec<(&'static str, Kind)> {
        fn heads<Row>(columns: Vec<Column<Row>>) -> Vec<(&'static str, Kind)> {
            columns.into_iter().map(|(name, kind, _)| (name, kind)).collect()
        }
        match self.table {
            Table::Edges => heads(edge_columns()),
            Table::Epochs => heads(epoch_columns()),
            Table::Usage => heads(usage_columns()),
        }
    }

    pub(super) fn rows(self, mut write: impl FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        fn fill<Row>(
            context: &Context,
            columns: &[Column<Row>],
            rows: &[Row],
            write: &mut impl FnMut(&[Cell]) -> Result<()>,
        ) -> Result<()> {
            let mut cells = Vec::new();
            rows.iter().try_for_each(|row| {
                cells.clear();
                cells.extend(columns.iter().map(|column| column.2(context, row)));
                write(&cells)
            })
        }
        let Self { run, table } = self;
        let (names, catalog) = (Names::new(&run.profile), run.profile.catalog.clone());
        let (edges, epochs, usage) = (edge_columns(), epoch_columns(), usage_columns());
        run.sheets(|sheet| {
            let context = Context { sheet, names: &names, catalog: &catalog };
            match table {
                Table::Edges => fill(&context, &edges, &sheet.edges, &mut write),
                Table::Epochs => fill(&context, &epochs, &[top(sheet)], &mut write),
                Table::Usage => fill(&context, &usage, &sheet.window.usage, &mut write),
            }
        })
    }
}
