//! Ways to tell the user and to lock that cannot make the program panic.

/// Tells the user, once for all the workers of a process.
pub fn warn(message: &str) {
    use std::io::Write;

    static SAID: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    let mut said = lock(&SAID);
    if said.len() < 64 && !said.iter().any(|earlier| earlier == message) {
        said.push(message.to_owned());
        drop(said);
        // `eprintln!` would panic if standard error were closed.
        let _ = std::io::stderr().write_all(format!("tautline: {message}\n").as_bytes());
    }
}

/// Locks without passing another thread's panic on to the program.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
