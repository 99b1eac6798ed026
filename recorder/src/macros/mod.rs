//! The macros that expand in the user's crate, where they can name its own timely.
//!
//! Each release has one of two shapes: `typed` from 0.25 on, and `untyped` for 0.12.

mod typed;
mod untyped;

/// Records `worker` if `TAUTLINE` asks for it. Call it before building any dataflow.
///
/// The second argument is the program's release of timely: `"0.12"`, or `"0.25"` to `"0.32"`. Any of
/// these may follow, in this order:
///
/// | Argument | Meaning |
/// |---|---|
/// | `timely = flowlog::timely` | The path to the crate, for a fork or a re-export |
/// | `differential = differential_dataflow` | The path to differential, to record arrangements |
/// | `settings = Builder::new().listen()` | The [settings](crate::Builder) |
/// | `root_timestamps = [Millis => \|time\| time.0 / 1000]` | Further timestamps of dataflows, each with the epoch of a time |
/// | `timestamps = [Product<Millis, u8>]` | Further timestamps of nested scopes |
///
/// ```
/// timely::execute_directly(|worker| {
///     tautline_recorder::attach!(
///         worker,
///         "0.32",
///         differential = differential_dataflow,
///         root_timestamps = [u16 => |time| u64::from(*time)],
///     );
/// });
/// ```
///
/// Any other release is an error that lists the known ones:
///
/// ```compile_fail
/// timely::execute_directly(|worker| tautline_recorder::attach!(worker, "0.20"));
/// ```
#[macro_export]
#[collapse_debuginfo(no)]
macro_rules! attach {
    (
        $worker:expr, $release:tt
        $(, timely = $timely:path)?
        $(, differential = $differential:path)?
        $(, settings = $settings:expr)?
        $(, root_timestamps = [$($root:ty => $epoch:expr),* $(,)?])?
        $(, timestamps = [$($nested:ty),* $(,)?])?
        $(,)?
    ) => {{
        $crate::__for_release! { $release, connect, { $($timely)? } { $($differential)? } }
        let settings = [$($settings,)? $crate::Builder::new()].into_iter().next();
        let calls = $crate::connect::Calls {
            root_timestamp: concat!(
                "tautline_recorder::attach!(worker, ",
                stringify!($release),
                ", root_timestamps = [T => tautline_recorder::first_number]);"
            ),
            timestamp: concat!(
                "tautline_recorder::attach!(worker, ", stringify!($release), ", timestamps = [T]);"
            ),
            insert_logger: concat!(
                "tautline_recorder::insert_logger!(worker, ",
                stringify!($release),
                ", EventType, NAME, action);"
            ),
            differential: "Add `differential = differential_dataflow` to `attach!`.",
        };
        $crate::__for_release! { $release, attach, $worker, (settings.unwrap_or_default(), calls), |_setup| {
            $($(__tautline_root::<$root>(_setup, $epoch);)*)?
            $($(__tautline_nested::<$nested>(_setup, None);)*)?
        } }
    }};
}

/// Registers a logger of the program's own, in place of `worker.log_register().insert(name, action)`.
///
/// A worker has only one logger of each name. With this call, before or after [`attach!`], both the
/// program and the recorder get every event with its true time. The third argument is the type that
/// `insert` would take. Without a recording, it does what `insert` does.
///
/// ```
/// use timely::logging::TimelyEventBuilder;
///
/// timely::execute_directly(|worker| {
///     tautline_recorder::attach!(worker, "0.32");
///     tautline_recorder::insert_logger!(worker, "0.32", TimelyEventBuilder, "timely", |_, events| {
///         println!("{} events", events.as_ref().map_or(0, Vec::len));
///     });
/// });
/// ```
#[macro_export]
macro_rules! insert_logger {
    ($worker:expr, $release:tt, $events:ty, $name:expr, $action:expr $(,)?) => {
        $crate::__for_release! { $release, insert_logger, $worker, $events, $name, $action }
    };
}

/// Passes its arguments on to the macro for a release's shape. A new release needs a line here.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_release {
    ("0.12", $($rest:tt)*) => { $crate::__untyped! { $($rest)* } };
    ("0.25", $($rest:tt)*) => { $crate::__typed! { $($rest)* } };
    ("0.26", $($rest:tt)*) => { $crate::__typed! { $($rest)* } };
    ("0.27", $($rest:tt)*) => { $crate::__typed! { $($rest)* } };
    ("0.28", $($rest:tt)*) => { $crate::__typed! { $($rest)* } };
    ("0.29", $($rest:tt)*) => { $crate::__typed! { $($rest)* } };
    ("0.30", $($rest:tt)*) => { $crate::__typed! { $($rest)* } };
    ("0.31", $($rest:tt)*) => { $crate::__typed! { $($rest)* } };
    ("0.32", $($rest:tt)*) => { $crate::__typed! { $($rest)* } };
    ($other:tt, attach, $($rest:tt)*) => {};
    ($other:tt, $($rest:tt)*) => {
        compile_error!(concat!(
            "Tautline does not know timely ",
            stringify!($other),
            ". It records \"0.12\", \"0.25\", \"0.26\", \"0.27\", \"0.28\", \"0.29\", \"0.30\", \
             \"0.31\" and \"0.32\"."
        ));
    };
}

/// The code that is the same for both shapes. `$length` and `$typ` read what they name differently.
#[doc(hidden)]
#[macro_export]
#[collapse_debuginfo(no)]
macro_rules! __common {
    (use {}) => {
        use ::timely as __tautline_timely;
    };
    (use { $timely:path }) => {
        use $timely as __tautline_timely;
    };

    (read $event:expr, $length:ident, $typ:expr) => {{
        use __tautline_timely::logging::{CommChannelKind, ParkEvent, StartStop, TimelyEvent};
        use $crate::connect::{LoggedChannel, LoggedOperator, MainEvent};
        match $event {
            TimelyEvent::Schedule(it) => {
                MainEvent::Schedule { id: it.id, start: it.start_stop == StartStop::Start }
            }
            TimelyEvent::Messages(it) => MainEvent::Message {
                send: it.is_send,
                channel: it.channel,
                source: it.source,
                target: it.target,
                seq_no: it.seq_no,
                length: it.$length as i64,
            },
            TimelyEvent::PushProgress(it) => MainEvent::NewFrontier(it.op_id),
            TimelyEvent::Park(ParkEvent::Unpark) => MainEvent::Unpark,
            TimelyEvent::Park(_) => MainEvent::Park,
            TimelyEvent::Shutdown(it) => MainEvent::Shutdown(it.id),
            TimelyEvent::Operates(it) => MainEvent::Operator(Box::new(LoggedOperator {
                id: it.id,
                addr: it.addr.to_vec(),
                name: it.name.to_string(),
            })),
            TimelyEvent::Channels(it) => {
                let typ: fn(&__tautline_timely::logging::ChannelsEvent) -> Option<String> = $typ;
                MainEvent::Channel(Box::new(LoggedChannel {
                    id: it.id,
                    scope_addr: it.scope_addr.to_vec(),
                    source: it.source,
                    target: it.target,
                    typ: typ(it),
                }))
            }
            TimelyEvent::CommChannels(it) if it.kind == CommChannelKind::Progress => {
                MainEvent::ProgressChannel(it.identifier)
            }
            _ => MainEvent::Other,
        }
    }};

    (progress $event:expr) => {
        $crate::connect::Progress {
            send: $event.is_send,
            source: $event.source,
            channel: $event.channel,
            seq_no: $event.seq_no,
        }
    };

    (arrangements $setup:expr, $differential:path) => {{
        use __tautline_differential::logging::DifferentialEvent;
        use $crate::connect::TraceChange;
        use $differential as __tautline_differential;
        $setup.arrangements::<__TautlineLogger<DifferentialEvent>>(|event| match event {
            DifferentialEvent::Batch(it) => Some((it.operator, TraceChange::Added(it.length))),
            DifferentialEvent::Drop(it) => Some((it.operator, TraceChange::Dropped(it.length))),
            DifferentialEvent::TraceShare(it) => Some((it.operator, TraceChange::Shared(it.diff))),
            DifferentialEvent::Merge(it) => {
                let (read, written) = (it.length1 + it.length2, it.complete?);
                Some((it.operator, TraceChange::Merged { read, written }))
            }
            _ => None,
        });
    }};
}
