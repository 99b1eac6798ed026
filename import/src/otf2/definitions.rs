//! An archive's definitions, which may come in any order, resolved into lanes and operators.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use tautline_logformat::MAX_WORKERS;
use tautline_logformat::fact::Role;

use super::items::Definition;
use crate::spans::SpanTrace;

const GPU_LOCATION: u8 = 2;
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
    name: u32,
    kind: u8,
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
    /// `MPI_Probe` or `MPI_Mprobe`, which wait for a message without receiving it.
    Probe,
    /// `MPI_Iprobe` or `MPI_Improbe`.
    PollingProbe,
    /// `MPI_Test` and its kin.
    Test,
    /// A collective among neighbours only, whose event names the ordinary operation.
    Neighbours,
    MpiCall,
    /// What a polling loop may do between two polls: sleep, or look at the clock.
    Pause,
    ThreadBarrier,
    Other,
}

struct Group {
    kind: u8,
    paradigm: u8,
    flags: u32,
    members: Vec<u64>,
    /// The rank within the group of each of its processes.
    places: HashMap<u32, u32>,
}

/// The definitions that only serve to name the others. Each name is the id of a text.
#[derive(Default)]
struct Names {
    texts: HashMap<u32, String>,
    nodes: HashMap<u32, u32>,
    /// Each process's name and node.
    processes: HashMap<u32, (u32, u32)>,
}

impl Names {
    fn text(&self, id: u32) -> &str {
        self.texts.get(&id).map_or("", String::as_str)
    }
}

/// A region's id, name, role and paradigm.
type RegionDefinition = (u32, u32, u8, u8);

impl Definitions {
    /// Gives `trace` its lanes and operators too.
    pub fn new(definitions: Vec<Definition>, trace: &mut SpanTrace) -> Result<Self, String> {
        let (mut this, mut names) = (Self::default(), Names::default());
        let (mut locations, mut regions) = (BTreeMap::new(), Vec::new());
        let mut ranks = HashMap::default();
        for definition in definitions {
            match definition {
                Definition::Clock { per_second, end } => {
                    (this.ticks_per_second, this.last_tick) = (per_second, end);
                }
                Definition::Text { id, text } => drop(names.texts.insert(id, text)),
                // The root of the tree is the whole machine.
                Definition::Node { parent: u32::MAX, .. } => {}
                Definition::Node { id, name, .. } => drop(names.nodes.insert(id, name)),
                Definition::Process { id, name, node } => {
                    names.processes.insert(id, (name, node));
                }
                Definition::Location { kind: METRIC_LOCATION, .. } => {}
                Definition::Location { id, name, kind, events, process } => {
                    locations.insert(id, Location { id, name, kind, process, events });
                }
                Definition::Region { id, name, role, paradigm } => {
                    regions.push((id, name, role, paradigm));
                }
                // EZTrace gives this group the same id as the next kind's.
                Definition::Group { kind: ALL_RANKS, paradigm, members, .. } => {
                    ranks.insert(paradigm, members);
                }
                Definition::Group { id, kind, paradigm, flags, members } => {
                    let places = HashMap::default();
                    this.groups.insert(id, Group { kind, paradigm, flags, members, places });
                }
                Definition::Communicator { id, groups } => {
                    this.communicators.insert(id, groups);
                }
            }
        }
        if this.ticks_per_second == 0 {
            return Err("the archive does not say how long its clock's ticks are".to_owned());
        } else if locations.len() > MAX_WORKERS {
            return Err(format!("it has more than the limit of {MAX_WORKERS} locations"));
        }
        for (&paradigm, members) in &ranks {
            let process = |id| locations.get(id).map(|location: &Location| location.process);
            this.ranks.insert(paradigm, members.iter().map(process).collect());
        }
        for group in this.groups.values_mut().filter(|group| group.kind == SOME_RANKS) {
            let processes = this.ranks.get(&group.paradigm).map_or(&[][..], Vec::as_slice);
            let process = |&global: &u64| *processes.get(usize::try_from(global).ok()?)?;
            let places = group.members.iter().zip(0..);
            group.places =
                places.filter_map(|(global, rank)| Some((process(global)?, rank))).collect();
        }
        this.add_lanes(locations, &ranks.remove(&MPI).unwrap_or_default(), &names, trace);
        this.add_operators(&regions, &names, trace);
        Ok(this)
    }

    /// `ranks` is the location of each MPI rank.
    fn add_lanes(
        &mut self,
        mut locations: BTreeMap<u64, Location>,
        ranks: &[u64],
        names: &Names,
        trace: &mut SpanTrace,
    ) {
        let ranks = ranks.iter().enumerate();
        let mut ordered: Vec<_> =
            ranks.filter_map(|(rank, id)| Some((Some(rank), locations.remove(id)?))).collect();
        if !locations.is_empty() {
            let has_gpu = locations.values().any(|location| location.kind == GPU_LOCATION);
            trace.engine.worker = if has_gpu { "timeline" } else { "thread" }.to_owned();
        }
        ordered.extend(locations.into_values().map(|location| (None, location)));
        let mut rank_of = HashMap::default();
        for (rank, location) in ordered {
            let (process, node) =
                names.processes.get(&location.process).copied().unwrap_or((u32::MAX, u32::MAX));
            rank_of.extend(rank.map(|rank| (location.process, rank)));
            let name = match (rank, rank_of.get(&location.process)) {
                (Some(rank), _) => format!("rank {rank}"),
                (None, Some(rank)) => format!("rank {rank} {}", names.text(location.name)),
                (None, None) => format!("{} {}", names.text(process), names.text(location.name)),
            };
            trace.add_lane(name, names.nodes.get(&node).map(|&name| names.text(name).to_owned()));
            self.locations.push(location);
        }
    }

    /// Regions of one name are one operator, since EZTrace defines each again for each rank.
    fn add_operators(
        &mut self,
        regions: &[RegionDefinition],
        names: &Names,
        trace: &mut SpanTrace,
    ) {
        let distinct: BTreeSet<_> = regions.iter().map(|region| names.text(region.1)).collect();
        let operators: BTreeMap<_, _> = distinct.into_iter().zip(0..).collect();
        operators.iter().for_each(|(&name, &id)| trace.name(id, name, Role::Operator, None));
        self.outside = operators.len() as u64;
        trace.name(self.outside, "(driver)", Role::Driver, None);
        for &(id, name, role, paradigm) in regions {
            let name = names.text(name);
            let kind = RegionKind::of(name, role, paradigm);
            self.regions.insert(id, Region { operator: operators[name], kind });
        }
    }

    pub fn nanoseconds(&self, ticks: u64) -> Option<u64> {
        let nanoseconds = u128::from(ticks) * 1_000_000_000 / u128::from(self.ticks_per_second);
        // Half the range leaves room to correct the clocks.
        i64::try_from(nanoseconds).ok().map(i64::unsigned_abs)
    }

    /// The process that `own` means by `rank` on a communicator.
    pub fn peer(&self, communicator: u32, own: u32, rank: u32) -> Option<u32> {
        let group = match self.communicators.get(&communicator)?[..] {
            [a, b] if self.rank_in(a, own).is_some() => b,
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

    fn rank_in(&self, group: u32, process: u32) -> Option<u32> {
        self.groups.get(&group)?.places.get(&process).copied()
    }

    /// Which of an intercommunicator's two groups holds `process`, and its rank in its group.
    pub fn place(&self, communicator: u32, process: u32) -> (Option<usize>, u32) {
        let groups = self.communicators.get(&communicator).map_or(&[][..], Vec::as_slice);
        let mut places = groups.iter().enumerate();
        let place = places.find_map(|(side, &group)| Some((side, self.rank_in(group, process)?)));
        place.map_or((None, 0), |(side, rank)| ((groups.len() > 1).then_some(side), rank))
    }
}

impl RegionKind {
    fn of(name: &str, role: u8, paradigm: u8) -> Self {
        // Fortran's names are in lower case, and end in an underscore.
        match name.to_ascii_lowercase().trim_end_matches('_') {
            "mpi_init" | "mpi_init_thread" | "mpi_finalize" => Self::InitOrFinalize,
            name if name.starts_with("mpi_wait") => Self::MpiWait,
            "mpi_probe" | "mpi_mprobe" => Self::Probe,
            "mpi_iprobe" | "mpi_improbe" => Self::PollingProbe,
            "mpi_test" | "mpi_testall" | "mpi_testany" | "mpi_testsome" => Self::Test,
            "mpi_wtime" | "sleep" | "usleep" | "nanosleep" | "sched_yield" => Self::Pause,
            name if name.starts_with("mpi_neighbor") => Self::Neighbours,
            name if paradigm == MPI || name.starts_with("mpi_") => Self::MpiCall,
            _ if BARRIER_ROLES.contains(&role) => Self::ThreadBarrier,
            _ => Self::Other,
        }
    }

    pub fn is_mpi_call(self) -> bool {
        !matches!(self, Self::Pause | Self::ThreadBarrier | Self::Other)
    }

    pub fn polls(self) -> bool {
        matches!(self, Self::Test | Self::PollingProbe)
    }

    pub fn may_be_in_a_loop(self) -> bool {
        self.polls() || self == Self::Pause
    }
}
