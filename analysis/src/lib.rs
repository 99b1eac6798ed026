//! Finds what held a parallel dataflow up, and what a fix would gain.
//!
//! [`Analysis`] opens any input that the `tautline` command does. In this one, `Parse` works for
//! 10 ms on the critical path:
//!
//! ```
//! use tautline_analysis::{Analysis, Options, WhatIf};
//!
//! let run = Analysis::open(["../tests/cases/relay.jsonl"], &Options::default())?;
//! println!("{}", run.headline());
//! for usage in run.profile().usage.iter().filter(|usage| usage.path_ns > 0) {
//!     println!("{} ns on the path: {}", usage.path_ns, run.describe(&usage.charge));
//! }
//! for finding in run.findings() {
//!     println!("{} {}", finding.title, finding.next_step);
//! }
//! let faster = run.what_if(&WhatIf::speedup("Parse", 2.0))?;
//! assert_eq!(run.profile().duration_ns() - faster.duration_ns, 5_000_000);
//! # Ok::<(), anyhow::Error>(())
//! ```

#![forbid(unsafe_code)]

mod analysis;
mod options;
mod scaling;
mod what_if;

// These modules serve `tautline-render` and the command. They are not part of the interface, and
// may change in any release.
#[doc(hidden)]
pub mod alerts;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod code;
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod findings;
#[doc(hidden)]
pub mod folder;
#[doc(hidden)]
pub mod headline;
#[doc(hidden)]
pub mod live;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod profile;
#[doc(hidden)]
pub mod replay;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod select;
#[doc(hidden)]
pub mod spool;
#[doc(hidden)]
pub mod stored;
#[doc(hidden)]
pub mod sync;
#[doc(hidden)]
pub mod units;
#[doc(hidden)]
pub mod whereabouts;

pub use analysis::Analysis;
pub use findings::Finding;
pub use options::Options;
pub use tautline_logformat::Problem;
pub use tautline_pag::{Charge, Prediction, Summary, Usage};
pub use what_if::WhatIf;
