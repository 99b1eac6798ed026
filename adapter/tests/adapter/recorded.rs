//! A stream read back, and what must hold for every one.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::Path;

use tautline_logformat::ActivityType::{self, ControlMessage};
use tautline_logformat::EventType::{End, Received, Sent, Start};
use tautline_logformat::fact::{Gap, Operator};
use tautline_logformat::recording::{Decoder, Header, Item, Reader};
use tautline_logformat::sample::Reading;
use tautline_logformat::{Event, Fact, Problem, Sample};

#[derive(Default)]
pub struct Recorded {
    pub header: Header,
    pub events: Vec<Event>,
    pub facts: Vec<Fact>,
    pub samples: Vec<Sample>,
    pub watermarks: Vec<(u64, u64)>,
    pub goodbye: bool,
    pub damaged: bool,
}

impl Recorded {
    pub fn of_folder(folder: &Path) -> Vec<Self> {
        let path = |worker| folder.join(format!("worker-{worker}.taut"));
        (0..).map_while(|worker| std::fs::File::open(path(worker)).ok()).map(Self::read).collect()
    }

    pub fn read(input: impl Read) -> Self {
        Self::read_until(input, |_| false)
    }

    /// Reads until `enough` holds or the stream ends, and checks the order of what it reads.
    pub fn read_until(input: impl Read, mut enough: impl FnMut(&Self) -> bool) -> Self {
        let mut reader = Reader::new(input).unwrap();
        let mut all = Self { header: reader.header().clone(), ..Self::default() };
        let mut decoder = Decoder::new(all.header.worker);
        let mut least = (0, 0);
        let mut reach = |time, epoch| {
            assert!(time >= least.0 && epoch >= least.1, "{:?} follows {least:?}", (time, epoch));
            least = (time, epoch);
        };
        while !enough(&all) {
            match reader.next_item().unwrap() {
                Some(Item::Facts(facts)) => all.facts.extend(facts),
                Some(Item::Records(block)) => {
                    let (mut events, mut samples) = (Vec::new(), Vec::new());
                    decoder.decode(&block, &mut events, &mut samples).unwrap();
                    events.iter().for_each(|event| reach(event.timestamp, event.epoch));
                    all.events.extend(events);
                    all.samples.extend(samples);
                }
                Some(Item::Watermark(time, epoch)) => {
                    reach(time, epoch);
                    all.watermarks.push((time, epoch));
                }
                Some(Item::Goodbye) => all.goodbye = true,
                Some(_) => all.damaged = true,
                None => break,
            }
        }
        all
    }

    /// An operator is stated again once its line is known, and the later statement counts.
    pub fn operators(&self) -> impl Iterator<Item = &Operator> {
        let stated = self.facts.iter().filter_map(|fact| match fact {
            Fact::Operator(operator) => Some((operator.operator_id, operator)),
            _ => None,
        });
        stated.collect::<std::collections::BTreeMap<_, _>>().into_values()
    }

    pub fn operator(&self, name: &str) -> &Operator {
        self.operators().find(|operator| operator.name == name).expect(name)
    }

    pub fn problems(&self) -> Vec<&Problem> {
        let problems = self.facts.iter().filter_map(|fact| match fact {
            Fact::Problem(problem) => Some(problem),
            _ => None,
        });
        problems.collect()
    }

    pub fn gaps(&self) -> Vec<&Gap> {
        let gaps = self.facts.iter().filter_map(|fact| match fact {
            Fact::Gap(gap) => Some(gap),
            _ => None,
        });
        gaps.collect()
    }

    pub fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.samples.iter().map(|sample| &sample.sample)
    }

    pub fn epochs(&self) -> Vec<u64> {
        let mut epochs: Vec<_> = self.events.iter().map(|event| event.epoch).collect();
        epochs.dedup();
        epochs
    }

    /// Each activity's own time, by its type and its operator's name. Activities must nest, and
    /// leave no time uncovered.
    pub fn own_time(&self) -> BTreeMap<(ActivityType, &str), u64> {
        let names: HashMap<_, _> = self.operators().map(|op| (op.operator_id, &*op.name)).collect();
        let (mut open, mut totals) = (Vec::new(), BTreeMap::new());
        let mut previous = self.events[0].timestamp;
        for event in &self.events {
            if event.timestamp > previous {
                let innermost = *open.last().unwrap_or_else(|| panic!("a gap before {event:?}"));
                *totals.entry(innermost).or_default() += event.timestamp - previous;
                previous = event.timestamp;
            }
            let activity = (event.activity_type, event.operator_id().map_or("", |id| names[&id]));
            match event.event_type {
                Start => open.push(activity),
                End => assert_eq!(open.pop(), Some(activity)),
                Sent | Received => {}
            }
        }
        assert!(open.is_empty() || !self.goodbye, "{open:?} never ended");
        totals
    }

    pub fn milliseconds(&self, activity: ActivityType, operator: &str) -> u64 {
        self.own_time().get(&(activity, operator)).map_or(0, |ns| ns / 1_000_000)
    }

    fn has_closed(&self, channel: u64) -> bool {
        self.readings().any(|reading| {
            matches!(reading, Reading::ChannelsClosed(from, to) if (from..=to).contains(&&channel))
        })
    }
}

/// Checks a run in which nothing went wrong. Returns the channels on which messages went unread.
pub fn assert_clean(run: &[Recorded]) -> Vec<(ActivityType, u64)> {
    let mut sends = HashMap::new();
    for (from, worker) in (0..).zip(run) {
        assert_eq!(worker.header.workers, run.len() as u64);
        assert_eq!(worker.header.clock, run[0].header.clock);
        assert!(worker.goodbye && !worker.damaged && worker.gaps().is_empty());
        assert_eq!(worker.problems(), Vec::<&Problem>::new());
        assert!((0..).zip(&worker.events).all(|(seq_no, event)| event.seq_no == seq_no));
        worker.own_time();
        for event in worker.events.iter().filter(|event| event.event_type == Sent) {
            assert_eq!(event.remote_worker().is_none(), event.activity_type == ControlMessage);
            let receives = |&to: &u64| event.remote_worker().map_or(to != from, |one| one == to);
            for to in (0..run.len() as u64).filter(receives) {
                let key = (from, to, event.channel_id(), event.correlator_id());
                assert!(sends.insert(key, event).is_none());
            }
        }
    }
    for (to, worker) in (0..).zip(run) {
        for event in worker.events.iter().filter(|event| event.event_type == Received) {
            let key =
                (event.remote_worker().unwrap(), to, event.channel_id(), event.correlator_id());
            let send = sends.remove(&key).unwrap_or_else(|| panic!("{event:?} was never sent"));
            assert!(send.timestamp <= event.timestamp, "{send:?} arrived as {event:?}");
            assert_eq!(send.length(), event.length());
        }
    }
    let unread = sends.into_iter().map(|((_, to, channel, _), send)| {
        assert!(run[to as usize].has_closed(channel.unwrap()), "{send:?} never arrived");
        (send.activity_type, channel.unwrap())
    });
    unread.collect()
}
