//! Timely 0.12, which has one progress log for all timestamp types, and no reachability log.

#[doc(hidden)]
#[macro_export]
#[collapse_debuginfo(no)]
macro_rules! __untyped {
    (connect, $timely:tt { $($differential:path)? }) => {
        $crate::__common!(use $timely);

        type __TautlineRegistry = __tautline_timely::logging_core::Registry<usize>;
        type __TautlineMain = __TautlineLogger<__tautline_timely::logging::TimelyEvent>;

        struct __TautlineLogger<E>(__tautline_timely::logging::Logger<E>);

        impl<E: 'static> $crate::connect::Logger for __TautlineLogger<E> {
            type Registry = __TautlineRegistry;
            type Buffer = Vec<(::std::time::Duration, usize, E)>;

            fn new(
                timer: ::std::time::Instant,
                worker: usize,
                action: $crate::connect::Action<Self::Buffer>,
            ) -> Self {
                Self(__tautline_timely::logging::Logger::new(timer, Default::default(), worker, action))
            }

            fn get(registry: &Self::Registry, name: &str) -> Option<Self> {
                registry.get(name).map(Self)
            }

            fn insert(&self, registry: &mut Self::Registry, name: &str) {
                registry.insert_logger(name, self.0.clone());
            }

            fn flush(&self) {
                self.0.clone().flush();
            }
        }

        impl $crate::connect::MainLogger for __TautlineMain {
            const HAS_TYPED_LOGS: bool = false;

            #[inline]
            fn read(event: &__tautline_timely::logging::TimelyEvent) -> $crate::connect::MainEvent {
                $crate::__common!(read event, length, |_| None)
            }

            fn arm(&self) {
                use __tautline_timely::logging::ParkEvent;
                self.0.log_many((0..Self::fillers()).map(|_| ParkEvent::Unpark));
            }

            fn fillers() -> usize {
                // This release does not export the size of its buffers. The first 0.12 has larger
                // ones, but flushes after each channel anyway.
                type Entry = (::std::time::Duration, usize, __tautline_timely::logging::TimelyEvent);
                8192 / ::std::mem::size_of::<Entry>() - 1
            }

            fn remove(registry: &mut Self::Registry, name: &str) {
                registry.remove(name);
            }

            fn flush_all(registry: &mut Self::Registry) {
                registry.flush();
            }
        }

        fn __tautline_usual(setup: &mut $crate::connect::Setup<__TautlineRegistry>) {
            use __tautline_timely::logging::TimelyProgressEvent;
            use $crate::connect::{Port, outer_and_inner};
            $($crate::__common!(arrangements setup, $differential);)?
            let name = ["timely/", "progress"];
            setup.logger::<__TautlineLogger<TimelyProgressEvent>>(name, |collector, time, event| {
                let sides = [(&event.messages, false), (&event.internal, true)].into_iter();
                let mut updates = sides.flat_map(|(updates, is_output)| {
                    updates.iter().map(move |(node, index, at, change)| {
                        let numbers = outer_and_inner(at.as_any(), &at);
                        (Port::new(*node, *index, is_output), numbers, *change)
                    })
                });
                let message = $crate::__common!(progress event);
                collector.untyped_progress(time, &event.addr, &message, &mut updates);
            });
        }
    };

    (attach, $worker:expr, $settings:expr, $listed:expr) => {{
        let worker = &$worker;
        let (index, peers, timer) = (worker.index(), worker.peers(), worker.timer());
        let has_built_dataflows = worker.next_dataflow_index() > 0;
        let mut registry = worker.log_register();
        let logs = Some((timer, &mut *registry, __TautlineRegistry::new(timer, index)));
        let worker = $crate::connect::Worker { index, peers, has_built_dataflows, logs };
        $crate::connect::attach::<__TautlineMain>(worker, $settings, __tautline_usual, $listed);
    }};

    (insert_logger, $worker:expr, $events:ty, $name:expr, $action:expr) => {{
        let name: &str = $name;
        let mut registry = $worker.log_register();
        let insert = |action: $crate::connect::Action<_>| drop(registry.insert::<$events, _>(name, action));
        $crate::connect::share(name, insert, $action);
    }};
}
