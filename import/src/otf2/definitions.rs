//! An archive's definitions, which may come in any order, resolved into lanes and operators.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use tautline_logformat::MAX_WORKERS;
use tautline_logformat::fact::Role;

use crate::sketch::Sketch;

/// One definition as the library gives it. A `name` is the id of a `Text`.
pub enum Definition {
    Clock { per_second: u64, end: u64 },
    Text { id: u32, text: String },
    Node { id: u32, name: u32, parent: u32 },
    Process { id: u32, name: u32, node: u32 },
    Location { id: u64, name: u32, kind: u8, events: u64, process: u32 },
    Region { id: u32, name: u32, role: u8, paradigm: u8 },
    Group { id: u32, kind: u8, paradigm: u8, flags: u32, members: Vec<u64> },
    Communicator { id: u32, groups: Vec<u32> },
}

const METRIC_LOCATION: u8 = 3;
const MPI: u8 = 4;
const BARRIER_ROLES: [u8; 2] = [15, 16];
/// A group that lists the location of each of a paradigm's global ranks.
const ALL_RANKS: u8 = 4;
/// A group that lists the global rank of each of its own.
const SOME_RANKS: u8 = 5;
const ONLY_SELF: u8 = 6;
/// Events on this group name their peers by global rank.
const GLOBAL_MEMBERS: u32 = 1;

#[derive(Default)]
pub struct Definitions {
    ticks_per_second: u64,
    pub last_tick: u64,
    /// By lane: the ranks in their order, and then the other threads.
    pub locations: Vec<Location>,
    pub regions: HashMap<u32, Region>,
    /// The operator for a rank's time outside any region.
    pub outside: u64,
    communicators: HashMap<u32, Vec<u32>>,
    groups: HashMap<u32, Group>,
    /// By paradigm, the process of each global rank.
    ranks: HashMap<u8, Vec<Option<u32>>>,
}

pub struct Location {
    pub id: u64,
    pub process: u32,
    pub events: u64,
}

#[derive(Clone, Copy)]
pub struct Region {
    pub operator: u64,
    pub kind: RegionKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RegionKind {
    /// `MPI_Init` or `MPI_Finalize`, which synchronise without a collective event.
    InitOrFinalize,
    /// `MPI_Wait` and its kin.
    MpiWait,
    MpiCall,
    ThreadBarrier,
    Other,
}

struct Group {
    kind: u8,
    paradigm: u8,
    flags: u32,
    members: Vec<u64>,
}

impl Definitions {
    pub fn new(definitions: Vec<Definition>, sketch: &mut Sketch) -> Result<Self, String> {
        let mut this = Self::default();
        let (mut texts, mut nodes, mut processes) =
            (HashMap::default(), HashMap::default(), HashMap::default());
        let (mut locations, mut regions, mut ranks) =
            (BTreeMap::new(), Vec::new(), HashMap::default());
        for definition in definitions {
            match definition {
                Definition::Clock { per_second, end } => {
                    (this.ticks_per_second, this.last_tick) = (per_second, end)
                }
                Definition::Text { id, text } => drop(texts.insert(id, text)),
                // The root of the tree is the whole machine.
                Definition::Node { parent: u32::MAX, .. } => {}
                Definition::Node { id, name, .. } => drop(nodes.insert(id, name)),
                Definition::Process { id, name, node } => drop(processes.insert(id, (name, node))),
                Definition::Location { kind: METRIC_LOCATION, .. } => {}
                Definition::Location { id, name, events, process, .. } => {
                    locations.insert(id, (name, Location { id, process, events }));
                }
                Definition::Region { id, name, role, paradigm } => {
                    regions.push((id, name, role, paradigm))
                }
                // EZTrace gives this group the same id as the next kind's.
                Definition::Group { kind: ALL_RANKS, paradigm, members, .. } => {
                    drop(ranks.insert(paradigm, members))
                }
                Definition::Group { id, kind, paradigm, flags, members } => {
                    this.groups.insert(id, Group { kind, paradigm, flags, members });
                }
                Definition::Communicator { id, groups } => {
                    drop(this.communicators.insert(id, groups))
                }
            }
        }
        if this.ticks_per_second == 0 {
            return Err("the archive does not say how long its clock's ticks are".to_owned());
        } else if locations.len() > MAX_WORKERS {
            return Err(format!("it has more than the limit of {MAX_WORKERS} locations"));
        }
        let text = |id: u32| texts.get(&id).map_or("", String::as_str);
        for (&paradigm, members) in &ranks {
            let process = |id| locations.get(id).map(|(_, location)| location.process);
            this.ranks.insert(paradigm, members.iter().map(process).collect());
        }
        let mut rank_of = HashMap::default();
        let ranks = ranks.remove(&MPI).unwrap_or_default().into_iter().enumerate();
        let mut ordered: Vec<_> =
            ranks.filter_map(|(rank, id)| Some((Some(rank), locations.remove(&id)?))).collect();
        ordered.extend(locations.into_values().map(|location| (None, location)));
        for (rank, (name, location)) in ordered {
            let (process, node) =
                processes.get(&location.process).copied().unwrap_or((u32::MAX, u32::MAX));
            rank_of.extend(rank.map(|rank| (location.process, rank)));
            let name = match (rank, rank_of.get(&location.process)) {
                (Some(rank), _) => format!("rank {rank}"),
                (None, Some(rank)) => format!("rank {rank} {}", text(name)),
                (None, None) => format!("{} {}", text(process), text(name)),
            };
            sketch.add_lane(name, nodes.get(&node).map(|&name| text(name).to_owned()));
            this.locations.push(location);
        }
        // EZTrace defines each region again for each rank.
        let names: BTreeSet<_> = regions.iter().map(|region| text(region.1)).collect();
        let operators: HashMap<_, _> = names.iter().copied().zip(0..).collect();
        names.iter().for_each(|&name| sketch.name(operators[name], name, Role::Operator, None));
        this.outside = names.len() as u64;
        sketch.name(this.outside, "(driver)", Role::Driver, None);
        for (id, name, role, paradigm) in regions {
            let kind = RegionKind::of(text(name), role, paradigm);
            this.regions.insert(id, Region { operator: operators[text(name)], kind });
        }
        Ok(this)
    }

    pub fn nanoseconds(&self, ticks: u64) -> Option<u64> {
        let nanoseconds = u128::from(ticks) * 1_000_000_000 / u128::from(self.ticks_per_second);
        // Half the range leaves room to correct the clocks.
        i64::try_from(nanoseconds).ok().map(i64::unsigned_abs)
    }

    /// The process that `own` means by `rank` on a communicator.
    pub fn peer(&self, communicator: u32, own: u32, rank: u32) -> Option<u32> {
        let group = match self.communicators.get(&communicator)?[..] {
            [a, b] if self.has_member(a, own) => b,
            [a, ..] => a,
            [] => return None,
        };
        let group = self.groups.get(&group)?;
        let global = match group.kind {
            ONLY_SELF => return Some(own),
            SOME_RANKS if group.flags & GLOBAL_MEMBERS != 0 => u64::from(rank),
            _ => *group.members.get(rank as usize)?,
        };
        self.process(group, global)
    }

    /// Whether each process means only itself by this communicator.
    pub fn is_self(&self, communicator: u32) -> bool {
        let groups = self.communicators.get(&communicator).into_iter().flatten();
        groups.filter_map(|id| self.groups.get(id)).any(|group| group.kind == ONLY_SELF)
    }

    fn process(&self, group: &Group, global: u64) -> Option<u32> {
        *self.ranks.get(&group.paradigm)?.get(usize::try_from(global).ok()?)?
    }

    fn has_member(&self, group: u32, process: u32) -> bool {
        let has = |group: &Group| {
            group.members.iter().any(|&rank| self.process(group, rank) == Some(process))
        };
        self.groups.get(&group).is_some_and(has)
    }
}

impl RegionKind {
    fn of(name: &str, role: u8, paradigm: u8) -> Self {
        // Fortran's names are in lower case, and end in an underscore.
        match name.to_ascii_lowercase().trim_end_matches('_') {
            "mpi_init" | "mpi_init_thread" | "mpi_finalize" => Self::InitOrFinalize,
            name if name.starts_with("mpi_wait") => Self::MpiWait,
            name if paradigm == MPI || name.starts_with("mpi_") => Self::MpiCall,
            _ if BARRIER_ROLES.contains(&role) => Self::ThreadBarrier,
            _ => Self::Other,
        }
    }
}
