//! `investigation-notes.md`, in which Microsoft's tooling keeps the app under investigation.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use aiprof_azure::{AppId, AppName, ResourceId};
use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub const FILE: &str = "investigation-notes.md";

const APP_ID: &str = "App ID";
const RESOURCE_ID: &str = "Resource ID";
const NAME: &str = "Resource Name";
const FIELDS: [&str; 5] = [NAME, RESOURCE_ID, APP_ID, "Subscription ID", "Resource Group"];
const LARGEST_FILE: u64 = 16 << 20;

/// A line that gives one of the fields.
struct Entry<'a> {
    /// Counted from 0.
    line: usize,
    field: &'static str,
    value: &'a str,
    in_table: bool,
}

/// The app of the notes in the current folder, if there are any.
pub fn read() -> anyhow::Result<Option<AppName>> {
    let mut bytes = Vec::new();
    let file = File::open(FILE).map(|file| DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
    match file.and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        outcome => outcome.with_context(|| format!("cannot read {FILE} (pass --app instead)"))?,
    };
    ensure!((bytes.len() as u64) < LARGEST_FILE, "{FILE} is over the limit of 16 MiB; pass --app");
    let app = app_in(&String::from_utf8_lossy(&bytes))?;
    app.map(Some)
        .with_context(|| format!("no app: {FILE} has no line like `| App ID | … |`; pass --app, or set AIPROF_APP"))
}

fn app_in(text: &str) -> anyhow::Result<Option<AppName>> {
    let entries = entries(text);
    for field in [APP_ID, RESOURCE_ID, NAME] {
        let filled = |entry: &&Entry| entry.field == field && !is_placeholder(entry.value);
        let read = |entry: &Entry| match field {
            APP_ID => entry.value.parse().ok().map(AppName::Id),
            RESOURCE_ID => ResourceId::component(entry.value).map(AppName::Resource),
            _ => entry.value.parse().ok(),
        };
        let mut found = entries.iter().filter(filled).map(|entry| (entry.line + 1, read(entry)));
        let Some((line, app)) = found.next() else { continue };
        ensure!(app.is_some(), "{FILE}, line {line}: that is no {field}; mend it, or pass --app");
        if let Some((other, _)) = found.find(|(_, other)| *other != app) {
            bail!("{FILE} has one {field} on line {line} and another on line {other}; remove one, or pass --app");
        }
        return Ok(app);
    }
    Ok(None)
}

fn is_placeholder(value: &str) -> bool {
    value.starts_with('<') || ["", "-", "—", "?", "n/a", "tbd", "unknown"].contains(&value.to_lowercase().as_str())
}

fn entries(text: &str) -> Vec<Entry<'_>> {
    let (mut entries, mut related_level, mut in_comment) = (Vec::new(), None, false);
    for (number, line) in text.lines().enumerate() {
        let line = line.trim_start_matches('\u{feff}').trim();
        let commented = in_comment || line.starts_with("<!--");
        in_comment = commented && !line.contains("-->");
        let level = line.bytes().take_while(|&byte| byte == b'#').count();
        if level > 0 && !commented && related_level.is_none_or(|related| level <= related) {
            related_level = line.to_lowercase().contains("related resources").then_some(level);
        }
        if commented || related_level.is_some() {
            continue;
        }
        let cells: Vec<&str> = line.trim_matches('|').split('|').collect();
        let in_table = cells.len() > 1;
        let Some((key, value)) = (if in_table { Some((cells[0], cells[1])) } else { line.split_once(':') }) else {
            continue;
        };
        // The heading of a table of several apps has a field's name in its second cell too.
        if let (Some(field), None) = (field_named(key), field_named(value)) {
            let value = value.split('`').nth(1).unwrap_or(value);
            let value = value.trim_matches(|c: char| c.is_whitespace() || "*\"'".contains(c));
            entries.push(Entry { line: number, field, value, in_table });
        }
    }
    entries
}

fn field_named(key: &str) -> Option<&'static str> {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    FIELDS.into_iter().find(|field| letters(field) == letters(key))
}

/// Records the app in the notes, and leaves the rest of them as they are.
pub fn save(app_id: &AppId, resource: Option<&ResourceId>) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        let Ok(path) = fs::canonicalize(FILE) else {
            return File::create_new(FILE)?.write_all(with_app("# Investigation Notes\n", app_id, resource).as_bytes());
        };
        let text = with_app(&fs::read_to_string(&path)?, app_id, resource);
        // A full disk must not cost anybody their notes.
        let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        new.write_all(text.as_bytes())?;
        new.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
        new.persist(path).map(drop).map_err(io::Error::from)
    };
    write().with_context(|| format!("cannot update {FILE}, which is left as it was"))
}

fn with_app(text: &str, app_id: &AppId, resource: Option<&ResourceId>) -> String {
    let same_app = app_in(text).is_ok_and(|app| app == Some(AppName::Id(app_id.clone())));
    let of_resource = |part: fn(&ResourceId) -> String| resource.map(part);
    let values = [
        of_resource(ResourceId::name),
        of_resource(ResourceId::to_string),
        Some(app_id.to_string()),
        of_resource(|id| id.subscription().into()),
        of_resource(|id| id.group().into()),
    ];
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let spell = |field: &str, value: &str, in_table| match in_table {
        true => format!("| {field:<17} | `{value}` |{newline}"),
        false => format!("- **{field}**: `{value}`{newline}"),
    };
    let entries = entries(text);
    let mut lines: Vec<String> = text.split_inclusive('\n').map(String::from).collect();
    let mut added = String::new();
    for (field, value) in FIELDS.into_iter().zip(values) {
        let own: Vec<&Entry> = entries.iter().filter(|entry| entry.field == field).collect();
        match &value {
            Some(value) if own.is_empty() => {
                added += &spell(field, value, entries.last().is_none_or(|last| last.in_table))
            }
            Some(value) => (own.iter().filter(|entry| entry.value != value))
                .for_each(|entry| lines[entry.line] = spell(field, value, entry.in_table)),
            // What was known of another app would now mislead.
            None if !same_app => own.iter().for_each(|entry| lines[entry.line].clear()),
            None => {}
        }
    }
    if entries.is_empty() {
        let head =
            "\n## Application Insights Resource\n\n| Field             | Value |\n|-------------------|-------|\n";
        added.insert_str(0, &head.replace('\n', newline));
    }
    let end = entries.last().map_or(lines.len(), |last| last.line + 1);
    let mut before = lines[..end].concat();
    if !added.is_empty() && !before.is_empty() && !before.ends_with('\n') {
        before += newline;
    }
    before + &added + &lines[end..].concat()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const OURS: &str = "5d1c2f0e-7a41-4c8b-9e36-0b8f6a2d4c11";
    const THEIRS: &str = "99999999-7a41-4c8b-9e36-0b8f6a2d4c11";

    #[test]
    fn every_layout_names_the_same_app() {
        for text in [
            format!("| Field | Value |\r\n|--|--|\r\n| App ID | `{OURS}` |\r\n"),
            format!("- **App ID**: {}", OURS.to_uppercase()),
            format!("* **app id:** `{OURS}` (production)\n<!--\n- App ID: {THEIRS}\n-->"),
            format!("## Related Resources\n### Search\n- App ID: {THEIRS}\n## Ours\n| App ID | {OURS} |"),
            format!("AppId: {OURS}\n\n| App ID | Resource Name |\n|--|--|\n| {THEIRS} | search |"),
        ] {
            assert_eq!(app_in(&text).unwrap(), Some(OURS.parse().unwrap()), "{text}");
        }
        assert_eq!(app_in("| App ID | `<GUID>` |").unwrap(), None);
        assert!(app_in(&format!("- App ID: {OURS}\n- App ID: {THEIRS}")).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_saved_is_read_back(
            text in r"((- App ID: x|\| App ID \| \||## Related Resources|# A|prose|\|)\r?\n){0,6}",
        ) {
            let saved = with_app(&text, &OURS.parse().unwrap(), None);
            prop_assert_eq!(app_in(&saved).unwrap(), Some(OURS.parse().unwrap()));
            prop_assert_eq!(saved.matches("prose").count(), text.matches("prose").count());
        }
    }
}
