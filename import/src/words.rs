//! Figures as a diagnosis words them.

pub fn duration(ns: u64) -> String {
    match ns as f64 / 1e9 {
        seconds @ ..0.001 => format!("{:.0} µs", seconds * 1e6),
        seconds @ ..1.0 => format!("{:.0} ms", seconds * 1e3),
        seconds @ ..100.0 => format!("{seconds:.1} s"),
        seconds @ ..600.0 => format!("{seconds:.0} s"),
        seconds @ ..36_000.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.0} h", seconds / 3600.0),
    }
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// `1 task`, `3 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
