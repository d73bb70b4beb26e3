//! `buildall --resume`: the last run's command line, and the steps that it finished.

use std::path::Path;

use super::{Caller, Driver, upgrade};
use crate::base::error::{Error, Kind, Result};
use crate::base::secret;
use crate::engine::event::Status;
use crate::engine::{Finished, RunRecord};
use crate::impala::checkout::{self, Checkout};
use crate::impala::milestone::Milestone;
use crate::impala::plan::Graph;

/// The last run in a checkout, of whichever command, which did not succeed. Nothing older is ever
/// resumed: what it would destroy may have been put to use since.
pub struct LastRun(pub RunRecord);

impl LastRun {
    pub fn read(root: &Path) -> Result<LastRun> {
        let nothing = |why: String| Error::usage(format!("there is nothing to resume: {why}"));
        let anew =
            "type the command again; `--from STAGE` leaves out the pipeline's earlier stages";
        match RunRecord::last(&checkout::state_dir(root)) {
            Err(error) => {
                Err(nothing(format!("the last run's record cannot be read: {error}")).hint(anew))
            }
            Ok(None) => Err(nothing("this checkout has had no run".into())),
            Ok(Some(last)) if last.status == Status::Done => {
                let title = last.invocation.title();
                Err(nothing(format!("the last run, `{title}`, succeeded")).hint(anew))
            }
            Ok(Some(last)) => Ok(LastRun(last)),
        }
    }

    /// Its arguments, which today's `options` join for good.
    pub fn args_with(&self, options: &[String]) -> Result<Vec<String>> {
        let earlier = &self.0.invocation.args;
        let names_mirror = |arg: &String| arg.starts_with("--mirror=");
        let is_replaced = |index: usize| {
            let follows_flag = earlier[..index].last().is_some_and(|it| it == "--mirror");
            (follows_flag || names_mirror(&earlier[index])) && options.iter().any(names_mirror)
        };
        if (0..earlier.len()).any(|it| earlier[it].contains(secret::MASK) && !is_replaced(it)) {
            let title = self.0.invocation.title();
            let hint =
                "give --mirror again if the password was in that; else type the command again";
            let message = format!("`{title}` had a password, which was not kept");
            return Err(Error::usage(message).hint(hint));
        }
        // What follows `--` is another program's.
        let end = earlier.iter().position(|arg| arg == "--");
        let (ours, theirs) = earlier.split_at(end.unwrap_or(earlier.len()));
        Ok([ours, options, theirs].concat())
    }

    /// Its finished steps, without those of a snapshot load that recovery undoes.
    fn finished(&self) -> Finished {
        let mut finished = upgrade::finished(&self.0);
        if !finished.has(Milestone::SnapshotLoadEnded) {
            finished.undo_from(Milestone::SnapshotLoadBegun);
        }
        finished
    }
}

impl Driver {
    /// Locks the checkout first, so that a run that is under way is not taken for one that was killed.
    pub fn last_run(&self, caller: &dyn Caller) -> Result<LastRun> {
        self.lock(caller)?;
        LastRun::read(&caller.root()?)
    }

    /// Goes on from `last`, under the lock of the driver that `found` it.
    pub fn resume(&mut self, last: LastRun, found: Driver) {
        self.invocation.carried = last.finished();
        self.invocation.data_places = last.0.invocation.data_places;
        (self.is_resumed, self.lock) = (true, found.lock);
    }

    /// What the runs that are resumed have finished. This is the only list of it.
    pub fn finished(&self) -> &Finished {
        &self.invocation.carried
    }

    pub(super) fn skip_finished(&self, graph: &mut Graph, checkout: &Checkout) -> Result<()> {
        if self.is_resumed {
            graph.resume(self.finished());
            if graph.may_destroy_data() {
                checkout
                    .check_same_data(&self.invocation.data_places, "the run that is resumed")?;
            }
        }
        Ok(())
    }

    pub(super) fn suggest_resume(&self, error: &mut Error) {
        let hint = match (&error.log, error.kind) {
            _ if !self.invocation.pipeline => return,
            (Some(_), _) => "mend the cause, then go on with `buildall --resume`",
            (None, Kind::Interrupted) => "`buildall --resume` goes on from here",
            _ => return,
        };
        error.hint.get_or_insert_with(|| hint.into());
    }
}
