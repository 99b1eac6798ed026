//! The overview's lines about the epochs: how long they took, why the slowest did, and the load.

use tautline_analysis::profile::{Load, Profile, Spread, iterations, leader, slowness};
use tautline_analysis::units::{count, counted, duration, percent, plural};
use tautline_logformat::ActivityType;
use tautline_pag::Window;

const SLOWEST: usize = 2;

/// Each line's label and text.
pub fn lines(profile: &Profile) -> Vec<(String, String)> {
    let (epochs, word) = (&profile.epochs, &profile.catalog.engine.epoch);
    if let Some(length) = profile.window_ns {
        let why = match profile.only_epoch {
            Some(_) if word == "epoch" => {
                ": no epoch ever advanced, so fixed windows stand in".into()
            }
            Some(_) => format!(": the run is one {word}, so fixed windows stand in"),
            None => String::new(),
        };
        let windows = format!("{} of {}{why}", epochs.length.count(), duration(length));
        return vec![("windows".into(), windows)];
    }
    let mut lines = vec![(plural(word), lengths(profile))];
    let slowest = epochs.slowest.iter().take(SLOWEST).filter(|_| epochs.length.count() > 1);
    let labels = ["slowest".into(), String::new()];
    lines.extend(labels.into_iter().zip(slowest.map(|window| slow_window(profile, window))));
    lines.extend(load(profile).map(|text| ("load".into(), text)));
    lines
}

fn lengths(profile: &Profile) -> String {
    let epochs = &profile.epochs;
    let spread = |name, spread: &Spread| {
        format!("{name} median {}, p99 {}", duration(spread.median()), duration(spread.p99()))
    };
    let lengths = format!("{}: {}", count(epochs.length.count()), spread("length", &epochs.length));
    let start = match (epochs.latency.count(), epochs.queued.count()) {
        (0, _) => return lengths,
        (_, 0) => "the end of input, not its arrival",
        _ => "the input's arrival",
    };
    format!("{lengths}; {}, from {start}", spread("latency", &epochs.latency))
}

fn slow_window(profile: &Profile, window: &Window) -> String {
    let name = match window.epoch {
        Some(epoch) => profile.catalog.epoch(epoch),
        None => format!("from {}", duration(window.start_ns)),
    };
    let is_whole = window.latency_ns.is_none() || profile.epochs.is_held_up(window);
    let took_ns = if is_whole { window.length_ns() } else { slowness(window) };
    let mut text = format!("{name}: {}", duration(took_ns));
    if let Some(queued) = window.queued_ns.filter(|&ns| ns > took_ns / 2 && !is_whole) {
        return format!("{text}, with {} in the queue before the input", duration(queued));
    }
    // The wait for the input comes before the latency, and does not explain it.
    let parts = (window.usage.iter())
        .filter(|it| is_whole || it.charge.activity() != ActivityType::Waiting)
        .map(|it| (it.charge, it.path_ns));
    if let Some((charge, ns)) = leader(parts) {
        if ns > took_ns || took_ns / 2 > window.length_ns() {
            text += &format!(" in a window of {}", duration(window.length_ns()));
        }
        text += &format!(", with {} of {}", duration(ns), profile.catalog.describe(&charge));
    }
    let unusual = sizes(profile, window).filter(Size::is_unusual);
    unusual.fold(text, |text, size| format!("{text}; {size}"))
}

/// An epoch's input or a loop's iterations, beside those of a usual epoch.
pub struct Size {
    what: String,
    own: u64,
    usual: u64,
}

impl Size {
    fn is_unusual(&self) -> bool {
        self.own > self.usual.saturating_add(self.usual / 2)
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}, against a usual {}", self.what, count(self.usual))
    }
}

pub fn sizes<'a>(profile: &'a Profile, window: &Window) -> impl Iterator<Item = Size> + 'a {
    let epochs = &profile.epochs;
    let input = window.input_records.map(|own| Size {
        what: counted(own, "input record"),
        own,
        usual: epochs.input_records.median(),
    });
    let loops = iterations(window).into_iter().map(move |(scope, own)| Size {
        what: format!("{} of {}", counted(own, "iteration"), profile.catalog.title(scope)),
        own,
        usual: epochs.usual_iterations(scope),
    });
    input.into_iter().chain(loops)
}

/// A run that never waits for input, and is not known to be behind it, has no load to speak of.
fn load(profile: &Profile) -> Option<String> {
    let load = Load::of(profile);
    let busy = format!("busy {} of the time", percent(load.busy_share));
    if let Some(delay) = profile.epochs.backlog.behind() {
        let epoch = profile.catalog.epoch(delay.since_epoch);
        return Some(format!("{busy}, and behind the input since {epoch}"));
    }
    let is_service = profile.epochs.has_usual() && profile.is_complete() && load.waits();
    is_service.then(|| format!("{busy}; it could take {:.1} times as much input", load.headroom))
}
