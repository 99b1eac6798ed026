//! Matching Start with End and Sent with Received.
//!
//! Differential operators do this for each slice on its own, as pure functions of its runs
//! ([`activities`], [`messages`]). What a slice leaves open is carried to the next
//! ([`open_activities`], [`open_messages`]).

pub(crate) mod activities;
pub(crate) mod messages;
pub(crate) mod open_activities;
pub(crate) mod open_messages;
