//! The build tree: what state it is in, and the work on it that is ours and not a script's.

pub mod always_run;
pub mod built;
mod configure;
mod generated;
mod layout;
mod make;
pub mod paths;
pub mod targets;
mod unity;
mod version;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::{files, memory};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::engine::{Action, Stamps};
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    CDP_BUILD_NUMBER, CDP_MARKER, HIVE_HOME, IMPALA_TOOLCHAIN_PACKAGES_HOME,
};
use crate::impala::request::Configure;
use crate::impala::workspace::Workspace;
pub use crate::tools::cmake::Configured;
use crate::tools::cmake::{cache, file_api};

#[derive(Clone, Debug)]
pub enum Job {
    LogDirs,
    /// Deletes the CMake cache, runs this cmake, and remembers what it depended on.
    Configure(Command),
    /// Compiles the commit and the version in, which relinks every program.
    WriteVersion(Command),
    /// Chooses the batches of `-unity`. It may need this make or ninja for the generated code.
    ChooseBatches(Command),
    Make(Command),
    /// Compiles one source with this make or ninja.
    Compile {
        make: Command,
        source: PathBuf,
    },
    /// Notes in `.cdp` that Maven has built against this `CDP_BUILD_NUMBER`.
    RecordCdp,
    /// Copies the `.gcno` files into this directory of the checkout.
    SaveCoverage(String),
    /// Makes `link` a symbolic link to `target`, in place of whatever it is.
    Link {
        link: PathBuf,
        target: PathBuf,
    },
    /// Copies each entry of `from` whose name starts with `prefix` into `to`, or links to it from there.
    Spread {
        from: PathBuf,
        prefix: &'static str,
        to: PathBuf,
        as_links: bool,
    },
    /// Makes the directory `into` by running these in it. It appears only once all have succeeded.
    Clone {
        into: PathBuf,
        commands: Vec<Command>,
    },
}

impl Action<Workspace> for Job {
    fn describe(&self) -> String {
        match self {
            Job::LogDirs => "create the log directories and the Testing/Temporary links".into(),
            Job::Configure(_) => "delete CMakeCache.txt".into(),
            Job::Make(_) | Job::WriteVersion(_) => String::new(),
            Job::Compile { source, .. } => format!("compile {}", source.display()),
            Job::ChooseBatches(_) => "generate code, read the sources and choose batches".into(),
            Job::RecordCdp => "write .cdp".into(),
            Job::SaveCoverage(dir) => format!("copy the .gcno files to {dir}/"),
            Job::Link { link, target } => {
                format!("link {} to {}", link.display(), target.display())
            }
            Job::Spread {
                from,
                prefix,
                to,
                as_links,
            } => {
                let verb = if *as_links { "link" } else { "copy" };
                format!("{verb} {}/{prefix}* into {}", from.display(), to.display())
            }
            Job::Clone { into, .. } => format!("create {}", into.display()),
        }
    }

    fn commands(&self) -> Vec<Command> {
        match self {
            Job::Configure(command) | Job::WriteVersion(command) | Job::Make(command) => {
                vec![command.clone()]
            }
            Job::Clone { commands, .. } => commands.clone(),
            _ => Vec::new(),
        }
    }

    fn stamps(&self, workspace: &Workspace) -> Result<Stamps, String> {
        match self {
            Job::Configure(cmake) => {
                let stamps = Configured::stamps(&workspace.checkout, Some(cmake))?;
                let is_asked = workspace.checkout.path(file_api::QUERY).exists();
                (is_asked.then_some(stamps))
                    .ok_or("cmake has not been asked for its targets".into())
            }
            Job::WriteVersion(_) => version::stamps(&workspace.checkout),
            Job::ChooseBatches(_) => unity::stamps(workspace),
            _ => Err("it always runs".into()),
        }
    }

    fn perform(&self, workspace: &Workspace, task: &Task) -> Result<()> {
        let checkout = &workspace.checkout;
        match self {
            Job::LogDirs => layout::create_log_dirs(checkout),
            Job::Configure(cmake) => {
                files::remove(&checkout.path(cache::FILE))?;
                file_api::write_query(&checkout.root)?;
                unity::configure(checkout, cmake, task)?;
                checkout.create_state_dir()?;
                Configured::record(checkout, cmake)
            }
            Job::WriteVersion(command) => task.run(command),
            Job::ChooseBatches(tool) => {
                let generate =
                    |target: &str| make::run(workspace, &[tool.clone().arg(target)], task);
                unity::choose(workspace, generate, task)
            }
            Job::Make(command) => make::run(workspace, std::slice::from_ref(command), task),
            Job::Compile { make: tool, source } => make::run(
                workspace,
                &[targets::compile(checkout, tool, source)?],
                task,
            ),
            Job::RecordCdp => files::write_atomic(&checkout.path(CDP_MARKER), cdp_text(checkout)),
            Job::SaveCoverage(dir) => layout::save_coverage(checkout, dir),
            Job::Link { link, target } => layout::link(link, target),
            Job::Spread {
                from,
                prefix,
                to,
                as_links,
            } => layout::spread(from, prefix, to, *as_links),
            Job::Clone { into, commands } => layout::clone(into, commands, task),
        }
    }
}

/// What the planner needs to know of the tree.
#[derive(Clone, Debug)]
pub struct State {
    /// How it was last configured, if it ever was.
    pub last: Option<Configure>,
    pub has_toolchain: bool,
    pub has_hive: bool,
    pub has_cache: bool,
    pub is_built: bool,
    /// Whether Maven has built against this `CDP_BUILD_NUMBER`.
    pub cdp_current: bool,
    /// `-DCACHELINESIZE_AARCH64`, unless the user sets it.
    pub cache_line: u32,
    /// The bytes that the compilers have between them.
    pub memory: Option<u64>,
}

impl State {
    pub fn gather(checkout: &Checkout) -> State {
        let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
        let cache_line =
            read("/sys/devices/system/cpu/cpu0/cache/index3/coherency_line_size".into());
        let packages = checkout.var(IMPALA_TOOLCHAIN_PACKAGES_HOME);
        let packages = packages.and_then(|dir| std::fs::read_dir(dir).ok());
        State {
            last: configure::last(checkout),
            has_toolchain: packages.is_some_and(|mut entries| entries.next().is_some()),
            has_hive: (checkout.env.path(HIVE_HOME)).is_some_and(|dir| dir.is_dir()),
            has_cache: checkout.path(cache::FILE).exists(),
            is_built: built::is_built(checkout),
            cdp_current: read(checkout.path(CDP_MARKER)) == cdp_text(checkout),
            cache_line: cache_line.trim().parse().map_or(64, NonZeroU32::get),
            memory: memory::total(Path::new("/")),
        }
    }
}

fn cdp_text(checkout: &Checkout) -> String {
    format!("{}\n", checkout.var(CDP_BUILD_NUMBER).unwrap_or_default())
}
