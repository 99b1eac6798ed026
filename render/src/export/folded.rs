//! The critical path's stacks in the collapsed form that flame graph tools read.
//!
//! Each line is a stack's frames from the outermost, joined by semicolons, then a space and the
//! stack's nanoseconds. The first frame is the operator.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use tautline_analysis::catalog::printable;
use tautline_analysis::code::Code;
use tautline_analysis::profile::Profile;
use tautline_logformat::code::Frame;

pub fn write(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    let (code, catalog) = (Code::new(profile), &profile.catalog);
    code.ensure_sampled()?;
    let mut lines = BTreeMap::<String, u64>::new();
    for stack in code.stacks.iter().filter(|stack| stack.path.ns > 0) {
        let outside = || format!("(outside any {})", catalog.engine.operator);
        let operator = stack.operator.map_or_else(outside, |id| catalog.title(id));
        let names = [operator].into_iter().chain(stack.frames.iter().map(|frame| name(frame)));
        // The format has no way to escape its separator, which Rust has in `[u8; 4]`.
        let names: Vec<_> = names.map(|name| name.replace(';', ",")).collect();
        *lines.entry(names.join(";")).or_default() += stack.path.ns;
    }
    lines.into_iter().try_for_each(|(stack, ns)| Ok(writeln!(out, "{stack} {ns}")?))
}

fn name(frame: &Frame) -> String {
    match &frame.location {
        Some(place) => printable(&format!("{} ({place})", frame.function)),
        None => printable(&frame.function),
    }
}
