//! What a live analysis shows while it runs: the terminal's status, and the dashboard's data.

mod board;
mod history;
mod metrics;
pub mod status;

pub use board::{Board, Listed};

/// The modules that only the dashboard's page has, by their file names.
pub const SCRIPTS: [(&str, &str); 3] = [
    ("main.js", include_str!("../../web/live/main.js")),
    ("banners.js", include_str!("../../web/live/banners.js")),
    ("toolbar.js", include_str!("../../web/live/toolbar.js")),
];
