//! `watch` and `attach`, with real processes on loopback.

mod alerts;
mod dashboard;
mod failures;
mod guards;
mod hangup;
mod monitoring;
mod one_pipeline;
mod support;
mod ways_in;
