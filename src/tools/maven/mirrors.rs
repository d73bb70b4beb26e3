//! Adding mirrors to the text of a Maven settings file.

use quick_xml::escape::escape;
use url::Url;

use crate::base::xml::{self, Element};

/// A `<mirror>` to add.
pub struct Mirror {
    /// The id of the repository that it chiefly stands for.
    pub repository: &'static str,
    pub of: String,
    /// Without credentials.
    pub url: Url,
    /// The XML inside its `<server>`.
    pub login: Option<String>,
}

/// The user's settings with `mirrors` ahead of their own, which makes Maven prefer them.
///
/// Everything else keeps its text, so elements that only a later Maven knows survive. `global` is
/// the settings file of Maven's installation. No mirror of `*` covers the repository `spared`.
pub fn merge(
    theirs: &str,
    global: &str,
    mirrors: &[Mirror],
    spared: &str,
) -> Result<String, String> {
    let root = Element::parse(theirs, "settings")?;
    let entries = |list: &str| root.entries(list);
    let field = |entry: &Element, name: &str| entry.field(name).map(String::from);
    let mut edits = Vec::new();
    let (mut new_mirrors, mut new_servers) = (String::new(), String::new());
    let (mut taken, mut relogged) = (Vec::new(), Vec::new());
    for mirror in mirrors {
        let url = mirror.url.as_str().trim_end_matches('/');
        // The local repository files each artifact under the id that it came from. Under another
        // id Maven would ask for everything again, and fail offline.
        let known = mirror_at(theirs, url).or_else(|| mirror_at(global, url));
        let (id, of) = match &known {
            // Ours hides one of that id in the global file, so it takes over what that covered.
            Some((id, of)) if *of != mirror.of => (id.as_str(), format!("{},{of}", mirror.of)),
            Some((id, _)) => (id.as_str(), mirror.of.clone()),
            None => (mirror.repository, mirror.of.clone()),
        };
        new_mirrors += &format!(
            "\n    <mirror><id>{}</id><mirrorOf>{}</mirrorOf><url>{}</url></mirror>",
            escape(id),
            escape(sparing(spared, &of)),
            escape(url)
        );
        match (&mirror.login, &known) {
            // The server that they wrote for this very address applies.
            (None, Some(_)) => continue,
            (Some(_), Some(_)) => relogged.push(id.to_owned()),
            (_, None) => taken.push(id.to_owned()),
        }
        // Even an empty server matters: it keeps a login meant for the origin from the mirror.
        let login = mirror.login.as_deref().unwrap_or_default();
        new_servers += &format!("\n    <server><id>{}</id>{login}</server>", escape(id));
    }
    // Ids must be unique, so one of theirs that we have taken gets another.
    let clash = |entry: &Element| field(entry, "id").filter(|id| taken.contains(id));
    let rename = |entry: &Element, id: &str| {
        (entry.child("id")).map(|field| (field.inside.clone(), format!("{id}-of-the-user")))
    };
    let mut renamed = Vec::new();
    for entry in entries("mirrors") {
        // Maven would prefer a mirror of exactly `central` to a pattern of ours that covers it.
        let rival = field(entry, "mirrorOf").is_some_and(|of| {
            let covers = |ours: &Mirror| ours.of == of || ours.of.contains('*');
            mirrors
                .iter()
                .any(|ours| ours.repository == of && covers(ours))
        });
        if rival {
            edits.push((entry.whole.clone(), String::new()));
            continue;
        }
        if let Some(id) = clash(entry) {
            edits.extend(rename(entry, &id));
            renamed.push(id);
        }
        if let Some(of) = entry.child("mirrorOf").filter(|of| !of.inside.is_empty()) {
            edits.push((
                of.inside.clone(),
                escape(sparing(spared, of.text())).into_owned(),
            ));
        }
    }
    for server in entries("servers") {
        match clash(server) {
            Some(id) if renamed.contains(&id) => edits.extend(rename(server, &id)),
            Some(_) => edits.push((server.whole.clone(), String::new())),
            None if field(server, "id").is_some_and(|id| relogged.contains(&id)) => {
                edits.push((server.whole.clone(), String::new()));
            }
            None => {}
        }
    }
    let mut new_lists = String::new();
    for (name, entries) in [("mirrors", new_mirrors), ("servers", new_servers)] {
        match root.child(name) {
            Some(list) => edits.push(list.prepend(entries)),
            None => new_lists += &format!("\n  <{name}>{entries}\n  </{name}>"),
        }
    }
    edits.push(root.prepend(new_lists));
    // The result is UTF-8, whatever the original declared.
    let declaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
    edits.push((0..root.whole.start, declaration.into()));
    Ok(xml::edited(theirs, edits))
}

/// The id and the `mirrorOf` of the mirror that `settings` has at `url`.
fn mirror_at(settings: &str, url: &str) -> Option<(String, String)> {
    let root = Element::parse(settings, "settings").ok()?;
    root.entries("mirrors").iter().find_map(|entry| {
        let address = Url::parse(entry.field("url")?).ok()?;
        let found = (entry.field("id")?.into(), entry.field("mirrorOf")?.into());
        (address.as_str().trim_end_matches('/') == url).then_some(found)
    })
}

fn sparing(repository: &str, pattern: &str) -> String {
    let ids: Vec<_> = pattern.split(',').map(str::trim).collect();
    if ids.contains(&"*") && !pattern.contains(repository) {
        format!("{},!{repository}", ids.join(","))
    } else {
        ids.join(",")
    }
}
