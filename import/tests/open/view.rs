//! Records seen as the spans and messages that an importer meant.

use tautline_logformat::{ActivityType, EventType, Fact};

use crate::common::Contents;

/// Times count from the run's start, in units of `unit` nanoseconds.
pub struct View {
    pub contents: Contents,
    start: u64,
    unit: u64,
}

impl View {
    pub fn new(contents: Contents, unit: u64) -> Self {
        let start = contents.records.values().flatten().map(|event| event.timestamp).min().unwrap();
        Self { contents, start, unit }
    }

    fn time(&self, timestamp: u64) -> u64 {
        (timestamp - self.start) / self.unit
    }

    pub fn length(&self) -> u64 {
        self.time(
            self.contents.records.values().flatten().map(|event| event.timestamp).max().unwrap(),
        )
    }

    pub fn workers(&self) -> Vec<&str> {
        let names = self.contents.facts.iter().filter_map(|fact| match fact {
            Fact::Worker(worker) => worker.name.as_deref(),
            _ => None,
        });
        names.collect()
    }

    pub fn epochs(&self) -> Vec<&str> {
        let names = self.contents.facts.iter().filter_map(|fact| match fact {
            Fact::Epoch(epoch) => Some(&*epoch.name),
            _ => None,
        });
        names.collect()
    }

    pub fn operator(&self, id: Option<u64>) -> &str {
        let name = self.contents.facts.iter().find_map(|fact| match fact {
            Fact::Operator(operator) if Some(operator.operator_id) == id => Some(&*operator.name),
            _ => None,
        });
        name.unwrap_or("")
    }

    /// The worker's activities of one type, in the order of their starts.
    pub fn spans(&self, worker: u64, activity: ActivityType) -> Vec<(u64, u64, &str)> {
        let (mut spans, mut open) = (Vec::new(), Vec::new());
        for event in
            self.contents.records[&worker].iter().filter(|own| own.activity_type == activity)
        {
            let (time, operator) = (self.time(event.timestamp), event.operator_id());
            if event.event_type == EventType::Start {
                open.push((operator, spans.len()));
                spans.push((time, time, self.operator(operator)));
            } else {
                let (_, index) =
                    open.remove(open.iter().rposition(|own| own.0 == operator).unwrap());
                spans[index].1 = time;
            }
        }
        assert_eq!(open, []);
        spans
    }

    pub fn work(&self, worker: u64) -> Vec<(u64, u64, &str)> {
        self.spans(worker, ActivityType::Processing)
    }

    pub fn waits(&self, worker: u64) -> Vec<(u64, u64)> {
        self.spans(worker, ActivityType::Waiting).iter().map(|span| (span.0, span.1)).collect()
    }

    /// Each message as sender, time sent, receiver and time received, in the order of sending.
    pub fn messages(&self) -> Vec<(u64, u64, u64, u64)> {
        let ends = |wanted| {
            let all = self
                .contents
                .records
                .iter()
                .flat_map(|(id, own)| own.iter().map(move |event| (*id, event)));
            let mut ends: Vec<_> = all.filter(|(_, event)| event.event_type == wanted).collect();
            ends.sort_by_key(|(_, event)| event.correlator_id());
            ends.into_iter().map(|(worker, event)| (worker, self.time(event.timestamp)))
        };
        let pairs = ends(EventType::Sent).zip(ends(EventType::Received));
        let mut messages: Vec<_> = pairs.map(|(from, to)| (from.0, from.1, to.0, to.1)).collect();
        messages.sort_by_key(|&(from, sent, to, received)| (sent, received, from, to));
        messages
    }

    pub fn count(&self, activity: ActivityType, end: EventType) -> usize {
        let all = self.contents.records.values().flatten();
        all.filter(|event| (event.activity_type, event.event_type) == (activity, end)).count()
    }
}
