//! The flags about stack samples, which `record`, `watch` and `attach` share.

use clap::Args;
use tautline_sampler::Options;

#[derive(Args, Clone, Copy)]
pub struct Sampling {
    /// Take no stack samples
    #[arg(long)]
    no_sampling: bool,

    /// Do not keep the few lines of source around each operator and each sampled line
    #[arg(long)]
    no_source: bool,
}

impl Sampling {
    /// How to sample, unless the user has said not to.
    pub fn options(self, live: bool) -> Option<Options> {
        let mut options = Options::default();
        (options.live, options.no_source) = (live, self.no_source);
        (!self.no_sampling).then_some(options)
    }
}
