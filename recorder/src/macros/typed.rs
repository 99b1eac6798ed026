//! Timely 0.25 and later, which has a progress log and a reachability log for each timestamp type.

#[doc(hidden)]
#[macro_export]
#[collapse_debuginfo(no)]
macro_rules! __typed {
    (connect, $timely:tt { $($differential:path)? }) => {
        $crate::__common!(use $timely);

        type __TautlineRegistry = __tautline_timely::logging_core::Registry;
        type __TautlineSetup = $crate::connect::Setup<__TautlineRegistry>;
        type __TautlineMain = __TautlineLogger<__tautline_timely::logging::TimelyEvent>;

        struct __TautlineLogger<E: Clone + 'static>(
            __tautline_timely::logging_core::Logger<
                __tautline_timely::container::CapacityContainerBuilder<Vec<(::std::time::Duration, E)>>,
            >,
        );

        impl<E: Clone + 'static> $crate::connect::Logger for __TautlineLogger<E> {
            type Registry = __TautlineRegistry;
            type Buffer = Option<Vec<(::std::time::Duration, E)>>;

            fn new(
                timer: ::std::time::Instant,
                _worker: usize,
                action: $crate::connect::Action<Self::Buffer>,
            ) -> Self {
                Self(__tautline_timely::logging_core::Logger::new(timer, Default::default(), action))
            }

            fn get(registry: &Self::Registry, name: &str) -> Option<Self> {
                registry.get(name).map(Self)
            }

            fn insert(&self, registry: &mut Self::Registry, name: &str) {
                registry.insert_logger(name, self.0.clone());
            }

            fn flush(&self) {
                self.0.flush();
            }
        }

        impl $crate::connect::MainLogger for __TautlineMain {
            const HAS_TYPED_LOGS: bool = true;

            #[inline]
            fn read(event: &__tautline_timely::logging::TimelyEvent) -> $crate::connect::MainEvent {
                $crate::__common!(read event, record_count, |channel| Some(channel.typ.to_string()))
            }

            fn arm(&self) {
                use __tautline_timely::logging::{ParkEvent, TimelyEvent};
                self.0.log_many((0..Self::fillers()).map(|_| TimelyEvent::Park(ParkEvent::Unpark)));
            }

            fn fillers() -> usize {
                type Entry = (::std::time::Duration, __tautline_timely::logging::TimelyEvent);
                __tautline_timely::container::buffer::default_capacity::<Entry>() - 1
            }

            fn remove(registry: &mut Self::Registry, name: &str) {
                registry.remove(name);
            }

            fn flush_all(registry: &mut Self::Registry) {
                registry.flush();
            }
        }

        fn __tautline_progress<T: __tautline_timely::progress::Timestamp>(
            setup: &mut __TautlineSetup,
            rules: ($crate::connect::Rule<T>, $crate::connect::Rule<T>),
        ) {
            use __tautline_timely::logging::TimelyProgressEvent;
            setup.progress::<__TautlineLogger<TimelyProgressEvent<T>>, T>(rules, |event| {
                $crate::connect::TypedProgress {
                    message: $crate::__common!(progress event),
                    scope: event.identifier,
                    messages: &event.messages,
                    capabilities: &event.internal,
                }
            });
        }

        fn __tautline_nested<T: __tautline_timely::progress::Timestamp>(
            setup: &mut __TautlineSetup,
            iteration: Option<fn(&T) -> u64>,
        ) {
            __tautline_progress(setup, (None, iteration));
        }

        fn __tautline_root<T: __tautline_timely::progress::Timestamp>(
            setup: &mut __TautlineSetup,
            epoch: fn(&T) -> u64,
        ) {
            use __tautline_timely::progress::reachability::logging::TrackerEvent;
            __tautline_progress(setup, (Some(epoch), None));
            setup.pointstamps::<__TautlineLogger<TrackerEvent<T>>, T>(epoch, |event| match event {
                TrackerEvent::SourceUpdate(it) => (it.tracker_id, &it.updates[..], true),
                TrackerEvent::TargetUpdate(it) => (it.tracker_id, &it.updates[..], false),
            });
            if !setup.only_listed {
                __tautline_loops::<T>(setup);
            }
        }

        /// The loops that differential's operators and algorithms build, up to three deep.
        fn __tautline_loops<T: __tautline_timely::progress::Timestamp>(setup: &mut __TautlineSetup) {
            use __tautline_nested as nested;
            use __tautline_timely::order::Product as P;
            nested::<P<T, u64>>(setup, Some(|time| time.inner));
            nested::<P<T, u32>>(setup, Some(|time| time.inner.into()));
            nested::<P<T, usize>>(setup, Some(|time| time.inner as u64));
            nested::<P<P<T, u64>, u64>>(setup, Some(|time| time.inner));
            nested::<P<P<T, u64>, usize>>(setup, Some(|time| time.inner as u64));
            nested::<P<P<T, usize>, usize>>(setup, Some(|time| time.inner as u64));
            nested::<P<P<P<T, u64>, u64>, u64>>(setup, Some(|time| time.inner));
            nested::<P<P<P<T, u64>, usize>, usize>>(setup, Some(|time| time.inner as u64));
            $(
                use $differential as __tautline_differential;
                use __tautline_differential::dynamic::pointstamp::PointStamp;
                nested::<P<T, PointStamp<u64>>>(setup, None);
                nested::<P<T, PointStamp<usize>>>(setup, None);
            )?
        }

        fn __tautline_usual(setup: &mut __TautlineSetup) {
            use __tautline_timely::order::Product;
            $($crate::__common!(arrangements setup, $differential);)?
            if setup.only_listed {
                return;
            }
            __tautline_root::<u64>(setup, |time| *time);
            __tautline_root::<usize>(setup, |time| *time as u64);
            __tautline_root::<u32>(setup, |time| (*time).into());
            // An integer is an `i32` when nothing says otherwise, and its times start below zero.
            __tautline_root::<i32>(setup, |time| (*time).max(0) as u64);
            __tautline_root::<::std::time::Duration>(setup, |time| time.as_nanos() as u64);
            __tautline_nested::<()>(setup, None);
            __tautline_loops::<()>(setup);
            // Datalog compilers count iterations in 16 bits.
            __tautline_nested::<Product<(), u16>>(setup, Some(|time| time.inner.into()));
            __tautline_nested::<Product<u32, u16>>(setup, Some(|time| time.inner.into()));
        }
    };

    (attach, $worker:expr, $settings:expr, $listed:expr) => {{
        let worker = &$worker;
        let (index, peers, timer) = (worker.index(), worker.peers(), worker.timer());
        let has_built_dataflows = worker.next_dataflow_index() > 0;
        let mut registry = worker.log_register();
        let logs = timer.zip(registry.as_deref_mut());
        let logs = logs.map(|(timer, registry)| (timer, registry, __TautlineRegistry::new(timer)));
        let worker = $crate::connect::Worker { index, peers, has_built_dataflows, logs };
        $crate::connect::attach::<__TautlineMain>(worker, $settings, __tautline_usual, $listed);
    }};

    (insert_logger, $worker:expr, $events:ty, $name:expr, $action:expr) => {{
        let name: &str = $name;
        if let Some(mut registry) = $worker.log_register() {
            let insert = |action: $crate::connect::Action<_>| drop(registry.insert::<$events, _>(name, action));
            $crate::connect::share(name, insert, $action);
        }
    }};
}
