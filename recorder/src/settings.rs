//! Where the records go, as the code and the environment say.

use std::ffi::OsStr;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Record(PathBuf),
    Connect(String),
    Listen,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub destination: Option<Destination>,
    pub run: Option<String>,
    pub token: Option<String>,
    pub max_bytes: Option<u64>,
    pub manual_epochs: bool,
    pub only_listed_timestamps: bool,
}

impl Settings {
    /// Lets the environment override the code, so that `tautline record` works on any program.
    pub fn with_environment(mut self) -> Result<Self, String> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().trim().to_owned());
        if let Some(value) = variable("TAUTLINE") {
            self.destination = parse(&value)?;
        }
        if self.destination.is_none() {
            return Ok(self);
        }
        self.run = text("TAUTLINE_RUN").or(self.run);
        self.token = text("TAUTLINE_TOKEN").or(self.token);
        if let Some(value) = text("TAUTLINE_MAX_BYTES") {
            let wrong = |_| format!("TAUTLINE_MAX_BYTES is {value:?}, not a whole number of bytes");
            self.max_bytes = Some(value.parse().map_err(wrong)?);
        }
        Ok(self)
    }
}

fn parse(value: &OsStr) -> Result<Option<Destination>, String> {
    if let Some(folder) = value.as_encoded_bytes().strip_prefix(b"record:")
        && !folder.is_empty()
    {
        // SAFETY: the bytes come from an `OsStr`, and are split right after ASCII text.
        let folder = unsafe { OsStr::from_encoded_bytes_unchecked(folder) };
        return Ok(Some(Destination::Record(folder.into())));
    }
    let has_port = |address: &str| {
        let parts = address.rsplit_once(':');
        parts.is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
    };
    match value.to_string_lossy().trim() {
        "off" => Ok(None),
        "listen" => Ok(Some(Destination::Listen)),
        other => match other.strip_prefix("connect:").filter(|address| has_port(address)) {
            Some(address) => Ok(Some(Destination::Connect(address.to_owned()))),
            None => Err(format!(
                "TAUTLINE is {value:?}, but must be record:DIR, connect:HOST:PORT, listen or off"
            )),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_understood() {
        let parsed = |value| parse(OsStr::new(value)).unwrap();
        assert_eq!(parsed("record:a b:c"), Some(Destination::Record("a b:c".into())));
        assert_eq!(parsed("connect:[::1]:80\r"), Some(Destination::Connect("[::1]:80".into())));
        assert_eq!(parsed("listen"), Some(Destination::Listen));
        assert_eq!(parsed("off"), None);
    }

    #[test]
    fn a_mistake_is_quoted_beside_the_forms() {
        for value in ["1", "record", "record:", "connect:localhost", "connect::80", "listen:80"] {
            let message = parse(OsStr::new(value)).unwrap_err();
            assert!(message.contains(&format!("{value:?}")) && message.contains("record:DIR"));
        }
    }
}
