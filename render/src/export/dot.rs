//! Graphviz's DOT: the dataflow, or the activity graph of one epoch.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::Result;
use tautline_analysis::catalog::short;
use tautline_analysis::headline::headline;
use tautline_analysis::profile::Profile;
use tautline_analysis::units::{self, duration, percent};
use tautline_logformat::fact::Role;
use tautline_pag::Charge;

use super::run::{Judged, Run};

const FONT: &str = "fontname=\"Helvetica\"";
const PATH_COLOUR: &str = "#d55e00";
/// Graphviz needs minutes for more.
const MANY_EDGES: u64 = 5000;
/// A scope this deep, as every scope in a loop of parents is, is drawn at the top.
const DEEPEST: usize = 32;

/// A quoted label of these lines. Graphviz gives backslashes and entities a meaning.
fn label(lines: &[&str]) -> String {
    let escape =
        |line: &&str| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("\\n"))
}

/// The operators in their scopes, shaded by their share of the path.
pub fn dataflow(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    let catalog = &profile.catalog;
    let ends = catalog.channels.values().flat_map(|channel| [channel.from, channel.to]);
    let ids: BTreeSet<u64> = profile.operator_ids().into_iter().chain(ends).collect();
    let parent = |id: u64| {
        let shallow = catalog.ancestors(id).nth(DEEPEST).is_none();
        catalog.ancestors(id).next().filter(|parent| shallow && ids.contains(parent))
    };
    let mut tree = Tree { profile, children: BTreeMap::new(), gates: BTreeSet::new() };
    ids.iter().for_each(|&id| tree.children.entry(parent(id)).or_default().push(id));

    // A channel that crosses a scope's border has the scope at one end.
    let mut end = |id: u64, gate: &'static str| {
        if !tree.children.contains_key(&Some(id)) {
            return format!("op{id}");
        }
        tree.gates.insert((id, gate));
        format!("op{id}_{gate}")
    };
    let mut arrows = BTreeSet::new();
    for channel in catalog.channels.values() {
        let (from, to) = (channel.from, channel.to);
        let tail = end(from, if parent(to) == Some(from) { "in" } else { "out" });
        arrows.insert((tail, end(to, if parent(from) == Some(to) { "out" } else { "in" })));
    }

    writeln!(out, "digraph dataflow {{")?;
    writeln!(out, "graph [{FONT}, labelloc=t, label={}]", label(&[&headline(profile)]))?;
    writeln!(out, "node [{FONT}, shape=box, style=\"rounded,filled\"]")?;
    tree.write(None, out)?;
    arrows.iter().try_for_each(|(from, to)| writeln!(out, "{from} -> {to}"))?;
    Ok(writeln!(out, "}}")?)
}

struct Tree<'a> {
    profile: &'a Profile,
    children: BTreeMap<Option<u64>, Vec<u64>>,
    /// Where channels enter and leave scopes.
    gates: BTreeSet<(u64, &'static str)>,
}

impl Tree<'_> {
    fn write(&self, scope: Option<u64>, out: &mut dyn Write) -> Result<()> {
        let Profile { catalog, operators, .. } = self.profile;
        for &id in self.children.get(&scope).into_iter().flatten() {
            let ns = operators.get(&id).map_or(0, |facts| facts.total.path_ns);
            let (name, share) = (catalog.located(id), self.profile.share(ns));
            let name = name.unwrap_or_else(|| short(&catalog.name(id)));
            let whose = if catalog.role(id) == Role::Scope { "itself " } else { "" };
            let time = format!("{whose}{} of the path, {}", percent(share), duration(ns));
            let label = label(&[&*name, &time][..1 + usize::from(ns > 0)]);
            if self.children.contains_key(&Some(id)) {
                writeln!(
                    out,
                    "subgraph cluster_{id} {{\ngraph [label={label}, labeljust=l, color=gray]"
                )?;
                for gate in ["in", "out"].into_iter().filter(|&it| self.gates.contains(&(id, it))) {
                    writeln!(out, "op{id}_{gate} [shape=point]")?;
                }
                self.write(Some(id), out)?;
                writeln!(out, "}}")?;
            } else {
                let saturation = 0.85 * share.sqrt();
                writeln!(out, "op{id} [label={label}, fillcolor=\"0.08 {saturation:.3} 1\"]")?;
            }
        }
        Ok(())
    }
}

/// The graph of a run that was narrowed to one epoch, with its path in colour.
/// Returns a warning if it is too large to draw quickly.
pub fn epoch(run: Run, epoch: u64, out: &mut dyn Write) -> Result<Option<String>> {
    let (catalog, origin) = (run.profile.catalog.clone(), run.profile.summary.start_ns);
    let title = format!("{}, {}", catalog.epoch(epoch), duration(run.profile.duration_ns()));
    writeln!(out, "digraph epoch {{")?;
    writeln!(
        out,
        "graph [{FONT}, rankdir=LR, newrank=true, labelloc=t, label={}]",
        label(&[&title])
    )?;
    writeln!(out, "node [{FONT}, shape=plain, fontsize=8, fontcolor=gray40]")?;
    writeln!(out, "edge [{FONT}, fontsize=10, arrowsize=0.6]")?;
    let mut edges = 0;
    run.sheets(|sheet| {
        // A cluster may be opened again, so no window needs to know of another.
        let mut times = BTreeMap::<u64, BTreeSet<u64>>::new();
        for (worker, time) in sheet.edges.iter().flat_map(nodes) {
            times.entry(worker).or_default().insert(time);
        }
        for (worker, times) in times {
            let name = label(&[&catalog.worker(worker)]);
            writeln!(
                out,
                "subgraph cluster_{worker} {{\ngraph [label={name}, labeljust=l, color=gray]"
            )?;
            for time in times {
                let shown = duration(time - origin);
                writeln!(out, "w{worker}_{time} [label=\"{shown}\", group=w{worker}]")?;
            }
            writeln!(out, "}}")?;
        }
        for judged in sheet.edges.iter().filter(|judged| nodes(judged)[0] != nodes(judged)[1]) {
            let ([from, to], charge) = (nodes(judged), judged.edge.charge);
            let name =
                charge.operator().map_or(charge.activity().to_string(), |id| catalog.title(id));
            let (label, style) = (label(&[&name, &duration(judged.duration_ns())]), style(judged));
            writeln!(out, "w{}_{} -> w{}_{} [label={label}, {style}]", from.0, from.1, to.0, to.1)?;
            edges += 1;
        }
        Ok(())
    })?;
    writeln!(out, "}}")?;
    Ok((edges > MANY_EDGES).then(|| {
        format!(
            "Graphviz will be slow with these {} edges: narrow them with --from and --until, \
             or use --to perfetto",
            units::count(edges)
        )
    }))
}

/// The worker and the time at each end.
fn nodes(Judged { edge, .. }: &Judged) -> [(u64, u64); 2] {
    let (from, to) = match edge.charge {
        Charge::Message { from, to, .. } => (from, to),
        charge => (charge.worker().unwrap_or(0), charge.worker().unwrap_or(0)),
    };
    [(from, edge.start_ns), (to, edge.end_ns)]
}

fn style(Judged { edge, on_path, .. }: &Judged) -> String {
    let line = match edge.charge.link() {
        Some(_) => "dashed",
        None if edge.work => "solid",
        None => "dotted",
    };
    let (colour, width) = if *on_path { (PATH_COLOUR, 3) } else { ("gray40", 1) };
    format!("style={line}, color=\"{colour}\", penwidth={width}")
}
