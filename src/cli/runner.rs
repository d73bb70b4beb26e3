//! The one way in which a command does its work: as a plan, which is shown or run.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::SystemTime;

use quick_junit::TestSuite;

use super::app::App;
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Kind, Result};
use crate::base::files;
use crate::base::host::Host;
use crate::engine::process::workers;
use crate::engine::task::Task;
use crate::engine::{self, Journal, Lock, Project, Run, Step, junit};
use crate::impala::plan::{self, Graph};
use crate::impala::settings::Settings;
use crate::impala::suite::{self, Summary};
use crate::impala::workspace::Workspace;
use crate::impala::{checkout, checkpoint, deps, error_reports, failures};
use crate::ui;

/// What `--json` prints while a plan runs.
#[derive(Clone, Copy, PartialEq)]
enum Json {
    Events,
    /// Nothing, because standard output is for the command's data.
    Data,
}

impl App {
    /// Makes a plan for the checkout and runs it, under its lock and with a record in its journal.
    pub fn run(&self, plan: impl FnOnce(&mut Workspace) -> Result<Graph>) -> Result<()> {
        self.with_whole_data(|| self.run_in_checkout(plan, Json::Events))
    }

    /// Like [`App::run`], for a command that the recovery of the data may be waiting for.
    pub fn run_without_recovery(
        &self,
        plan: impl FnOnce(&mut Workspace) -> Result<Graph>,
    ) -> Result<()> {
        self.run_in_checkout(plan, Json::Events)
    }

    /// Like [`App::run`], for a command that is the way out when the data cannot be recovered.
    pub fn run_even_if_unrecovered(
        &self,
        plan: impl FnOnce(&mut Workspace) -> Result<Graph>,
    ) -> Result<()> {
        if self.only_plans {
            return self.run(plan);
        }
        self.lock()?;
        match self.recover(&self.location()?.root, false) {
            Ok(()) => self.run(plan),
            Err(error) if error.kind == Kind::Interrupted => Err(error),
            Err(error) => {
                ui::warn(format!("the data is still not whole: {error}"));
                self.run_without_recovery(plan)
            }
        }
    }

    /// Like [`App::run`], for a plan whose last step is an [`engine::closure`] with data to `show`.
    pub fn run_for<T>(
        &self,
        plan: impl FnOnce(&mut Workspace) -> Result<(Graph, Receiver<T>)>,
        show: impl FnOnce(T) -> Result<()>,
    ) -> Result<()> {
        let mut data = None;
        let plan = |workspace: &mut Workspace| {
            let (graph, receiver) = plan(workspace)?;
            data = Some(receiver);
            Ok(graph)
        };
        self.with_whole_data(|| self.run_in_checkout(plan, Json::Data))?;
        data.and_then(|it| it.try_recv().ok()).map_or(Ok(()), show)
    }

    /// A plan of one step that changes the machine and not a checkout, as `cache prune` does. It has
    /// no lock and no journal, and its task has the user's environment.
    pub fn change<T: Send + 'static>(
        &self,
        name: &str,
        description: &str,
        work: impl FnOnce(&Task) -> Result<T> + Send + 'static,
        show: impl FnOnce(T) -> Result<()>,
    ) -> Result<()> {
        let (action, data) = engine::closure(description, move |_: &Host, task| work(task));
        let mut graph = engine::Graph::default();
        graph.add(Step::new(name, "machine", "it was asked for").does(action));
        if self.only_plans {
            return self.show(&graph, graph.to_text());
        }
        let task = Task::unobserved(self.host.env.clone(), self.host.cwd.clone());
        let journal = &mut Journal::in_memory(self.invocation.clone());
        // The work may be to mend the settings.
        let settings = &self.settings().unwrap_or_default();
        let host = Arc::new(self.host.clone());
        let result = self.execute(graph, host, task, settings, journal, Json::Data);
        result.and(self.write_junit(journal, Vec::new()))?;
        show(data.recv()?)
    }

    /// Shows the plan of work that needs the terminal to itself, and so is not run as steps.
    /// Each of its `parts` has a name, a reason, and what it does.
    pub fn outline(&self, parts: Vec<(&str, String, Vec<String>)>) -> Result<()> {
        let mut graph = engine::Graph::<Host>::default();
        for (name, why, descriptions) in parts {
            let only_shown = |text| engine::closure(text, |_: &Host, _| Ok(())).0;
            let actions = descriptions.into_iter().map(only_shown);
            graph.then(Step::new(name, "machine", why).does_all(actions));
        }
        self.show(&graph, graph.to_text())
    }

    /// Progress and Ctrl-C for work that only reads, or that is a part of a command with no plan.
    pub fn perform<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(&Task) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut value = None;
        self.change(name, "", work, |it| {
            value = Some(it);
            Ok(())
        })?;
        value.ok_or_else(|| Error::usage(format!("`{name}` has no plan")))
    }

    /// Takes the checkout's lock for the rest of the process, and ends what a killed run left at work.
    pub fn lock(&self) -> Result<()> {
        if self.only_plans || self.lock.get().is_some() {
            return Ok(());
        }
        let root = self.location()?.root;
        let state_dir = checkout::create_state_dir(&root)?;
        let when_held = |holder: &str| {
            if !self.globals.wait {
                return Err(Error::failed(format!(
                    "another buildall is running in {}",
                    root.display()
                ))
                .evidence([holder])
                .hint("add --wait to queue behind it, or stop it"));
            }
            ui::say(format!("waiting for {holder}"));
            Ok(())
        };
        let (user, title) = (self.host.env.get("USER"), self.invocation.title());
        let lock = Lock::take(&state_dir, user, &title, when_held)?;
        self.lock.get_or_init(|| lock);
        match workers::end_leftovers(&state_dir)? {
            0 => {}
            count => ui::warn(format!("ended {count} of a killed run's processes")),
        }
        Ok(())
    }

    fn run_in_checkout(
        &self,
        plan: impl FnOnce(&mut Workspace) -> Result<Graph>,
        json: Json,
    ) -> Result<()> {
        let root = self.location()?.root;
        if self.only_plans {
            let (_, mut graph) = self.make_plan(plan)?;
            if checkpoint::is_unfinished(&root) {
                graph.warnings.push(plan::checkpoint::UNFINISHED.into());
            }
            let text = graph.to_text();
            let text = text.replace(&format!("{}/", root.display()), "$IMPALA_HOME/");
            return self.show(&graph, text);
        }
        // Before planning, because the run that holds the lock is changing the facts.
        self.lock()?;
        let state_dir = checkout::state_dir(&root);
        let mut journal = Journal::begin(&state_dir, self.invocation.clone())?;
        let planned = self.make_plan(plan).and_then(|(workspace, graph)| {
            deps::prepare(&workspace)?;
            Ok((Arc::new(workspace), graph))
        });
        let (workspace, graph) = match planned {
            Ok(planned) => planned,
            Err(error) => return journal.withdraw().and(Err(error)),
        };
        journal.set_data_places(workspace.checkout.data_places());
        let started = SystemTime::now();
        let result = self.execute_in(&workspace, graph, &mut journal, json);
        // A CI job that runs the pipeline collects Impala's own reports of the same tests.
        let summary = Summary::load(&workspace.checkout).ok().flatten();
        let summary = summary.filter(|it| it.started >= started && !self.invocation.pipeline);
        let tests = summary.as_ref().map(suite::test_suites);
        result
            .and(self.write_junit(&journal, tests.unwrap_or_default()))
            .and(error_reports::write(&workspace.checkout, journal.record()))
    }

    /// Recovers before `run`, and again if that fails.
    fn with_whole_data(&self, run: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.only_plans {
            return run();
        }
        let root = &self.location()?.root;
        self.lock()?;
        self.recover(root, false)?;
        run().inspect_err(|error| {
            if error.kind != Kind::Interrupted
                && let Err(error) = self.recover(root, true)
            {
                ui::error(&error);
            }
        })
    }

    /// Makes the cluster's data whole, if a save, a restore or a snapshot load did not end. It is a
    /// plan of its own because it changes the facts, and has no record so that `--resume` skips it.
    fn recover(&self, root: &Path, has_just_failed: bool) -> Result<()> {
        if !checkpoint::is_unfinished(root) {
            return Ok(());
        }
        let workspace = Arc::new(self.workspace()?);
        let graph = plan::checkpoint::recovery(&workspace, has_just_failed)?;
        let journal = &mut Journal::in_memory(self.invocation.clone());
        self.execute_in(&workspace, graph, journal, Json::Data)
    }

    fn make_plan(
        &self,
        plan: impl FnOnce(&mut Workspace) -> Result<Graph>,
    ) -> Result<(Workspace, Graph)> {
        let mut workspace = self.workspace()?;
        let mut graph = plan(&mut workspace)?;
        plan::check_timeouts(&graph, &workspace.settings)?;
        if self.is_resumed {
            graph.resume(&self.invocation.carried);
            let warning =
                |(step, data)| format!("step {step} is still to run, and destroys {data}");
            let warnings: Vec<String> = graph.destructive_steps().map(warning).collect();
            if !warnings.is_empty() {
                let earlier = &self.invocation.data_places;
                (workspace.checkout).check_same_data(earlier, "the run that is resumed")?;
            }
            graph.warnings.extend(warnings);
        }
        Ok((workspace, graph))
    }

    fn show<P: Project>(&self, graph: &engine::Graph<P>, text: String) -> Result<()> {
        graph.warnings.iter().for_each(ui::warn);
        if self.globals.json {
            return ui::out_json(&graph.to_json());
        }
        ui::out(text);
        Ok(())
    }

    fn execute_in(
        &self,
        workspace: &Arc<Workspace>,
        graph: Graph,
        journal: &mut Journal,
        json: Json,
    ) -> Result<()> {
        let checkout = &workspace.checkout;
        let task = Task {
            causes: Some(&failures::CAUSES),
            state_dir: Some(checkout.state_dir()),
            ..Task::unobserved(checkout.env.clone(), checkout.root.clone())
        };
        let (project, settings) = (Arc::clone(workspace), &workspace.settings);
        self.execute(graph, project, task, settings, journal, json)
    }

    fn execute<P: Project>(
        &self,
        graph: engine::Graph<P>,
        project: Arc<P>,
        mut template: Task,
        settings: &Settings,
        journal: &mut Journal,
        json: Json,
    ) -> Result<()> {
        let options = ui::Options {
            json: self.globals.json && json == Json::Events,
            quiet: self.globals.quiet,
            verbose: self.globals.verbose,
            // A plan of one step on the machine, such as `config set`, says itself what it did.
            brief: journal.dir().is_none() && graph.steps().count() == 1,
        };
        template.cancel = Cancel::on_signals()?;
        let run = Run {
            project,
            template,
            timeouts: &settings.timeouts,
            output: &settings.output,
            journal,
            display: &mut *ui::display(options, &self.host.env),
        };
        run.execute(graph)
    }

    fn write_junit(&self, journal: &Journal, tests: Vec<TestSuite>) -> Result<()> {
        let xml = junit::of_run(journal.record(), tests)?;
        let beside_logs = journal.dir().map(|dir| dir.join("junit.xml"));
        let mut paths = beside_logs.iter().chain(&self.globals.junit);
        paths.try_for_each(|path| files::write_output(path, &xml))
    }
}
