//! How much of a build ccache answered.

use crate::base::host::Env;
use crate::engine::process::Command;

#[derive(Clone, Copy)]
pub struct Counts {
    hits: u64,
    misses: u64,
}

impl Counts {
    /// `None` where ccache is not in use, or is older than `--print-stats` (3.7).
    pub fn read(env: &Env) -> Option<Counts> {
        if env.raw("DISABLE_CCACHE").is_some() {
            return None;
        }
        let stats = Command::new(env.which("ccache")?)
            .arg("--print-stats")
            .read(env)
            .ok()?;
        let counter = |wanted: &str| {
            let mut rows = stats.lines().filter_map(|line| line.split_once('\t'));
            rows.find(|(name, _)| *name == wanted)?
                .1
                .parse::<u64>()
                .ok()
        };
        Some(Counts {
            hits: counter("direct_cache_hit")? + counter("preprocessed_cache_hit")?,
            misses: counter("cache_miss")?,
        })
    }

    /// A line on what was compiled since `self` was read, if anything was.
    pub fn summary_since(self, env: &Env) -> Option<String> {
        let now = Counts::read(env)?;
        let hits = now.hits.checked_sub(self.hits)?;
        let total = hits + now.misses.checked_sub(self.misses)?;
        let rate = (hits * 100).checked_div(total)?;
        Some(format!(
            "ccache: {hits} of {total} compilations were hits ({rate}%)"
        ))
    }
}
