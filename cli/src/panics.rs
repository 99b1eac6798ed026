//! A panic on any thread ends the process.

use crate::output;

/// The other analysis threads would wait for ever for one that has panicked. Timely's network
/// threads also panic when a peer goes away.
pub fn end_the_process() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let thread = std::thread::current();
        let name = thread.name().unwrap_or_default();
        match name.strip_prefix("timely:recv-").or(name.strip_prefix("timely:send-")) {
            Some(process) => {
                output::abort(&format!("lost the connection to analysis process {process}"))
            }
            None => {
                report(panic);
                output::exit(101)
            }
        }
    }));
}
