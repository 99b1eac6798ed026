//! Pairing the Starts and Ends within one batch of records.
//!
//! An End closes the innermost open activity of its type and operator. In `Start A, Start B, End B,
//! End C`, the two records of `B` pair up. `A` stays open, and `End C` may close an earlier batch's
//! Start.

use tautline_logformat::{ActivityType, Event, EventType};

/// How many of the innermost open activities an End searches for its Start.
pub(crate) const SEARCH_DEPTH: usize = 4096;

/// What pairing found out about one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// A message, a Start that is as logged, or an End that closes nothing.
    None,
    /// A `Scheduling` Start that turned out to be this.
    Resolved(ActivityType),
    /// An End that closes the activity this far below the innermost.
    Closes(u16),
}

/// An activity that has started and not ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Started {
    pub activity: ActivityType,
    pub operator: Option<u64>,
    pub time: u64,
    /// The position of its Start in its batch.
    pub index: usize,
    /// Whether it is `Scheduling` and could still become either kind.
    pub undecided: bool,
}

impl Started {
    #[inline]
    pub fn is_closed_by(&self, end: &Event) -> bool {
        self.activity == end.activity_type && self.operator == end.operator_id()
    }

    /// What an undecided activity becomes if it ends at `time` having handled `length` records.
    pub fn decide(&self, time: u64, length: u64, horizon: u64) -> Mark {
        let worked = length > 0 || time - self.time > horizon;
        Mark::Resolved(if worked { ActivityType::Processing } else { ActivityType::Spinning })
    }
}

/// A record that concerns an activity from an earlier batch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unpaired {
    /// The End at `index`, logged while `depth` of this batch's own activities were open.
    End { index: usize, depth: usize },
    /// A data message, logged while none of this batch's own activities was open.
    Data,
}

/// One batch's activities, as far as the batch itself tells.
#[derive(Debug, Default)]
pub(crate) struct Pairing {
    /// One for each record.
    pub marks: Vec<Mark>,
    pub unpaired: Vec<Unpaired>,
    /// Outermost first.
    pub still_open: Vec<Started>,
}

pub(crate) fn pair(events: &[Event], horizon: u64) -> Pairing {
    let mut marks = vec![Mark::None; events.len()];
    let (mut unpaired, mut open) = (Vec::new(), Vec::<Started>::new());
    for (index, event) in events.iter().enumerate() {
        match event.event_type {
            EventType::Start => open.push(Started {
                activity: event.activity_type,
                operator: event.operator_id(),
                time: event.timestamp,
                index,
                undecided: event.activity_type == ActivityType::Scheduling,
            }),
            EventType::End => {
                let mut inner = open.iter().rev().take(SEARCH_DEPTH);
                let Some(depth) = inner.position(|started| started.is_closed_by(event)) else {
                    unpaired.push(Unpaired::End { index, depth: open.len() });
                    continue;
                };
                marks[index] = Mark::Closes(depth as u16);
                let position = open.len() - 1 - depth;
                let started = &open[position];
                if started.undecided {
                    let length = event.length().unwrap_or(0);
                    marks[started.index] = started.decide(event.timestamp, length, horizon);
                }
                // `remove` would call `memmove` even for the innermost.
                if depth == 0 {
                    open.truncate(position);
                } else {
                    open.remove(position);
                }
            }
            _ if event.activity_type != ActivityType::DataMessage => {}
            _ => match open.last_mut() {
                Some(innermost) if innermost.undecided => {
                    innermost.undecided = false;
                    marks[innermost.index] = Mark::Resolved(ActivityType::Processing);
                }
                None if !matches!(unpaired.last(), Some(Unpaired::Data)) => {
                    unpaired.push(Unpaired::Data)
                }
                _ => {}
            },
        }
    }
    Pairing { marks, unpaired, still_open: open }
}
