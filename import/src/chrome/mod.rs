//! Chrome trace events, as TensorFlow, PyTorch, Ray and others write them.
//!
//! Each thread is a worker, each slice's name an operator, and each flow a message.

mod events;
mod flows;
mod gpu;
mod number;
mod pytorch;
mod scanner;
mod threads;

use std::path::PathBuf;

use self::events::Collector;
use self::threads::Names;
use crate::Error;
use crate::builder::Builder;
use crate::input::Inputs;
use crate::sketch::Sketch;
use crate::tally::Tally;

pub fn import(inputs: Inputs<'_>, builder: &mut Builder) -> Result<(), Error> {
    let (mut names, mut tally, mut files) = (Names::default(), Tally::default(), Vec::new());
    let mut path = PathBuf::new();
    for input in inputs {
        let mut input = input?;
        path.clone_from(&input.path);
        let mut collector = Collector::new(&path, &mut names, &mut tally);
        let ending = scanner::scan(&mut input.bytes, &mut collector).map_err(Error::at(&path))?;
        if !ending.whole || input.was_cut() {
            builder.problem(input.truncated(format_args!("event {}", ending.events)));
        }
        files.push((path.clone(), collector.finish()));
    }
    let mut sketch = Sketch::new("chrome", ["thread", "slice", "step"]);
    let operators = names.into_operators(&mut sketch);
    let earliest = files.iter().map(|(_, file)| file.earliest).min().unwrap_or(0);
    let (several, mut placed) = (files.len() > 1, Vec::new());
    for (path, file) in files {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = if several { format!("{name}: ") } else { String::new() };
        placed.push(file.place(&prefix, earliest.min(0), &operators, &mut sketch, &mut tally));
    }
    pytorch::mark_steps(&placed, &mut sketch);
    for mut file in placed {
        flows::link(&mut file, &mut sketch, &mut tally);
        let main_threads = pytorch::link_threads(&file, &operators, &mut sketch);
        gpu::link(&file, &main_threads, &mut sketch);
    }
    tally.write(builder);
    sketch.write(builder).map_err(Error::at(&path))
}
