//! `buildall mirror sync` and `buildall mirror publish`.

use std::path::{Path, PathBuf};

use clap::{ValueEnum, ValueHint};
use indicatif::HumanBytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use url::Url;

use crate::base::error::{Error, Result};
use crate::base::secret::{self, SafeUrl};
use crate::cli::{App, Output, Work};
use crate::driver::{Caller, Plan};
use crate::engine;
use crate::engine::task::Task;
use crate::fetch::address::Address;
use crate::fetch::net::Client;
use crate::fetch::settings::parse_size;
use crate::impala::deps::{Part, maven};
use crate::impala::plan::{self, Graph};
use crate::mirror::directory::Tally;
use crate::mirror::publish::{self, Published};
use crate::mirror::sync;
use crate::tools::maven::settings::UserSettings;

#[derive(clap::Args)]
pub struct PublishArgs {
    /// The directory that `mirror sync` wrote.
    #[arg(value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    /// Where the mirror is to be: a WebDAV directory, or a repository that takes PUT.
    url: String,
    /// Split larger archives into parts. Without it they are split once the server refuses them.
    #[arg(long, value_name = "SIZE", value_parser = part_size)]
    max_file_size: Option<u64>,
    /// Log in as this `<server>` of ~/.m2/settings.xml.
    #[arg(long, value_name = "ID")]
    server: Option<String>,
}

#[derive(clap::Args)]
pub struct SyncArgs {
    /// The directory of the mirror.
    #[arg(value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    /// Download nothing: repack the installed toolchain, and take what else this machine has.
    #[arg(long, conflicts_with = "platform")]
    from_installed: bool,
    /// Take the archives of this platform instead of this machine's. May be repeated.
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    platform: Vec<String>,
    /// Split larger archives into parts, for example 500MB.
    #[arg(long, value_name = "SIZE", value_parser = part_size)]
    max_file_size: Option<u64>,
    /// Write only this part. May be repeated.
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
}

fn part_size(text: &str) -> Result<u64, String> {
    match parse_size(text)? {
        ..1000 => Err("a part must have at least 1kB; give a unit, as in 500MB".into()),
        size => Ok(size),
    }
}

pub fn sync(app: &App, args: SyncArgs) -> Work<'static> {
    let mut parts = Part::value_variants().to_vec();
    parts.retain(|part| args.only.is_empty() || args.only.contains(part));
    let options = sync::Options {
        dir: app.host.absolute(&args.dir),
        platforms: args.platform,
        max_file_size: args.max_file_size,
        parts,
        from_installed: args.from_installed,
    };
    let dir = options.dir.clone();
    let plan = Plan::for_value(move |workspace| {
        if options.from_installed {
            // Nothing is downloaded, and nothing here claims the origin's checksum.
            workspace.settings.network.offline = true;
            workspace.settings.locked = false;
        }
        let mut graph = Graph::default();
        if !options.from_installed
            && options.parts.contains(&Part::Maven)
            && maven::missing_kudu_repository(workspace).is_some()
        {
            graph = plan::deps::fetch(graph, Some(Part::Toolchain), workspace)?;
        }
        let what = format!("add what is missing to {}", options.dir.display());
        let mut step = plan::deps::asked_for("sync");
        step.needs_network = !options.from_installed;
        let (action, tally) = engine::closure(what, move |workspace, task| {
            sync::sync(workspace, &options, task)
        });
        graph.then(step.does(action));
        Ok((graph, tally))
    });
    Work::plan_then(plan, move |tally| show_tally(&dir, tally?))
}

fn show_tally(dir: &Path, tally: Tally) -> Result<Output> {
    let Tally { added, kept, .. } = tally;
    let (dir, size) = (dir.display(), HumanBytes(tally.added_bytes));
    let line = format!("{dir}: {added} files added ({size}), {kept} already there");
    Ok(Output::new(tally, [line]))
}

pub fn publish(app: &App, args: PublishArgs) -> Result<Work<'static>> {
    let settings = app.settings()?;
    let root = args.url.parse::<Address>().map_err(Error::usage)?.root();
    if !root.has_host() {
        return Err(
            Error::usage("a mirror is published to an http or https address")
                .hint("for a shared drive, run `buildall mirror sync` with that directory"),
        );
    }
    if settings.network.offline {
        return Err(
            Error::usage("publishing needs the network, and `offline` is set")
                .hint("leave out --offline, or run `buildall config unset network.offline`"),
        );
    }
    let client = Client::new(&app.host, &settings.network);
    let root = match args.server.is_none() && client.credentials(&root)?.is_some() {
        true => root,
        false => with_maven_login(app, root, args.server.as_deref())?,
    };
    let (dir, address) = (app.host.absolute(&args.dir), SafeUrl(&root).to_string());
    let what = format!("upload what {address} lacks of {}", dir.display());
    let upload =
        move |task: &Task| publish::publish(&dir, &root, args.max_file_size, &client, task);
    let plan = Plan::on_machine("publish", &what, upload);
    Ok(Work::plan_then(plan, move |it| {
        show_published(&address, it?)
    }))
}

fn with_maven_login(app: &App, root: Url, server: Option<&str>) -> Result<Url> {
    let theirs = UserSettings::read(&app.host, &app.host.env, None)?;
    theirs.register_passwords(&app.host.env);
    let Some((username, password)) = theirs.login(&root, server, &app.host.env)? else {
        return Ok(root);
    };
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    Ok(secret::with_login(
        &root,
        &encode(&username),
        Some(&encode(&password)),
    ))
}

fn show_published(address: &str, published: Published) -> Result<Output> {
    let (sent, sent_bytes, kept) = (published.sent, published.sent_bytes, published.kept);
    let command = published.manifest.use_command(address);
    let size = HumanBytes(sent_bytes);
    let sum = format!("{address}: {sent} files sent ({size}), {kept} already there");
    let json = json!({ "sent": sent, "sent_bytes": sent_bytes, "kept": kept, "use": command });
    Ok(Output::new(json, [sum, format!("To use it: {command}")]))
}
