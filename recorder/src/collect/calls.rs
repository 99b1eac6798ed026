//! The lines that a message tells the user to write, which differ between the adapter and the macro.

/// `<T>` or `[T` stands for a timestamp type, and `NAME` for a logger's name.
#[derive(Clone, Copy)]
pub struct Calls {
    pub root_timestamp: &'static str,
    pub timestamp: &'static str,
    pub insert_logger: &'static str,
    /// A whole sentence that says how to have arrangements recorded.
    pub differential: &'static str,
}

impl Calls {
    pub(crate) fn with_type(call: &str, name: &str) -> String {
        call.replace("<T>", &format!("<{name}>")).replace("[T", &format!("[{name}"))
    }

    /// What to tell a program that registered a logger without the recorder's knowledge.
    pub(crate) fn own_logger(self, name: &str, consequence: &str) -> String {
        let cure = self.keep_both(name);
        format!("The program has its own \"{name}\" logger, so {consequence}. {cure}")
    }

    pub(crate) fn keep_both(self, name: &str) -> String {
        let call = self.insert_logger.replace("NAME", &format!("{name:?}"));
        format!("A worker has one logger of each name. To share it, register yours with `{call}`")
    }
}
