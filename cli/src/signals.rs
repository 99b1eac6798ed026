//! The signals that ask this process to end.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// Ctrl-C, termination and a closed terminal. The last is left out under `nohup`, which ignores it.
pub fn ending() -> Vec<i32> {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only reads.
    let ignores_hangup = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    };
    [SIGINT, SIGTERM].into_iter().chain((!ignores_hangup).then_some(SIGHUP)).collect()
}
