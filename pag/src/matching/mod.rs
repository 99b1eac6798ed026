//! Matching Start with End and Sent with Received, in bulk.
//!
//! A *batch* is one worker's records between two cuts. Nearly every Start has its End in the same
//! batch, and most sends have their receipt in the same slice. [`activities`] and [`messages`]
//! match those, as pure functions. A message sent at 9 ms and received at 11 ms is left over by a
//! cut at 10 ms, so [`open_messages`] carries it to the next slice, as [`open_activities`] does a
//! Start.
//!
//! [`plain`](crate::plain) states the same matching with a differential row for each record.

pub(crate) mod activities;
pub(crate) mod messages;
pub(crate) mod open_activities;
pub(crate) mod open_messages;
