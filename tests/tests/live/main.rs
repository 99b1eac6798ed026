//! `watch` and `attach`, with real processes on loopback.

mod alerts;
mod failures;
mod guards;
mod support;
mod ways_in;
