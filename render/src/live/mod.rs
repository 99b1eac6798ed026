//! What a live analysis shows while it runs: the terminal's status, and the dashboard's data.

mod graphs;
mod history;
mod metrics;
mod notices;
mod state;
pub mod status;
mod stretch;

pub use notices::{Ending, Notices, Outcome};
pub use state::{Dashboard, Data, View};

/// The modules that only the dashboard's page has, by their file names.
pub const SCRIPTS: [(&str, &str); 4] = [
    ("main.js", include_str!("../../web/live/main.js")),
    ("banners.js", include_str!("../../web/live/banners.js")),
    ("server.js", include_str!("../../web/live/server.js")),
    ("toolbar.js", include_str!("../../web/live/toolbar.js")),
];
