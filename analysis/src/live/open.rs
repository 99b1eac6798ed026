//! The activities that a worker has open, so that its records can be broken off at any point.

use tautline_logformat::{Event, EventType};

/// How many open activities are remembered, so that a stream which starts activities and never ends
/// them fills no memory.
const DEEPEST: usize = 1024;

/// The Starts of the open activities, outermost first.
#[derive(Default)]
pub struct OpenActivities(Vec<Event>);

impl OpenActivities {
    pub fn follow(&mut self, event: &Event) {
        match event.event_type {
            EventType::Start => {
                if self.0.len() == 2 * DEEPEST {
                    self.0.drain(..DEEPEST);
                }
                self.0.push(*event);
            }
            EventType::End => {
                let activity = |event: &Event| (event.activity_type, event.operator_id());
                if let Some(at) = self.0.iter().rposition(|open| activity(open) == activity(event))
                {
                    self.0.remove(at);
                }
            }
            EventType::Sent | EventType::Received => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A Start for each activity, at the time of `at` and in its epoch.
    pub fn starts(&self, at: &Event) -> Vec<Event> {
        self.0.iter().map(|open| restate(open, EventType::Start, at)).collect()
    }

    /// An End for each activity, at the time of `at` and in its epoch.
    pub fn ends(&self, at: &Event) -> Vec<Event> {
        self.0.iter().rev().map(|open| restate(open, EventType::End, at)).collect()
    }
}

fn restate(open: &Event, event_type: EventType, at: &Event) -> Event {
    let mut event = Event::new(at.timestamp, open.activity_type, event_type)
        .with_epoch(at.epoch)
        .with_operator_id(open.operator_id());
    event.seq_no = at.seq_no;
    event
}
