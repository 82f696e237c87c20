//! Naming the app.

use fake_azure::{APP_ID, INSTRUMENTATION_KEY, component_id, connection_string};

use super::*;

const OTHER: &str = "99999999-7a41-4c8b-9e36-0b8f6a2d4c11";

fn app_of(lab: &Lab, script: &str) -> String {
    text(&lab.ok(&format!("unset AIPROF_APP; {script}")).records()[0]["app_id"]).into()
}

#[test]
fn any_spelling_gives_the_app_id() {
    let lab = Lab::filler(2);
    let portal = format!("https://portal.azure.com/#@contoso.com/resource{}/overview", component_id("shop-insights"));
    let old_string = format!("InstrumentationKey={INSTRUMENTATION_KEY}");
    for app in [&APP_ID.to_uppercase(), "SHOP-insights", "$APP_RESOURCE", &connection_string(), &old_string, &portal] {
        let record = &lab.ok(&format!(r#"ai-resolve --app "{app}""#)).records()[0];
        assert_eq!((text(&record["app_id"]), text(&record["name"])), (APP_ID, "shop-insights"), "{app}");
        assert_eq!(app_of(&lab, &format!(r#"ai-list --app "{app}""#)), APP_ID);
    }
    lab.exits(1, "ai-list --app shop").says("ai-list apps");
    lab.exits(2, "ai-list --app $SITE").says("names no Application Insights resource");
    lab.exits(2, "unset AIPROF_APP; ai-list").says("--app");
}

#[test]
fn apps_are_listed_across_pages_and_a_shared_name_is_not_guessed() {
    let lab = Lab::filler(2);
    let twin = component_id("shop-insights").replace("shop-rg", "test-rg");
    lab.fake.world().other_apps =
        [twin, component_id("b"), component_id("a"), component_id("c")].map(|id| (id, OTHER.into())).into();
    assert_eq!(column(&lab.ok("ai-list apps"), "name"), ["a", "b", "c", "shop-insights", "shop-insights"]);
    lab.exits(1, "ai-list --app shop-insights").says("2 apps are named").says("test-rg");
}

#[test]
fn the_flag_beats_records_which_beat_the_variable_which_beats_the_notes() {
    let lab = Lab::filler(1);
    let id = lab.fake.world().newest().artifact_id.clone();
    let trace = |app: &str| format!(r#"echo '{{"kind":"trace","app_id":"{app}","artifact_id":"{id}"}}'"#);
    lab.write("investigation-notes.md", format!("- **App ID**: {OTHER}"));
    assert_eq!(app_of(&lab, &format!("{} | ai-fetch --app $APP", trace(OTHER))), APP_ID);
    assert_eq!(app_of(&lab, &format!("{} | AIPROF_APP={OTHER} ai-fetch", trace(APP_ID))), APP_ID);
    assert_eq!(app_of(&lab, "AIPROF_APP=$APP ai-list"), APP_ID);
    assert_eq!(app_of(&lab, "ai-list apps | ai-list"), APP_ID);
    lab.write("investigation-notes.md", format!("\u{feff}| App ID | `{APP_ID}` |\r\n"));
    lab.ok("unset AIPROF_APP; ai-list").says("from investigation-notes.md");
    lab.write("investigation-notes.md", b"Caf\xe9");
    lab.exits(2, "unset AIPROF_APP; ai-list").says("investigation-notes.md has no line like");
}

#[test]
fn one_app_that_fails_does_not_stop_the_others() {
    let lab = Lab::filler(2);
    let ran = lab.exits(1, &format!("unset AIPROF_APP; printf '%s\\n' {OTHER} $APP | ai-list")).says(OTHER);
    assert_eq!(ran.records().len(), 2);
}

#[test]
fn saving_notes_changes_only_the_app() {
    let lab = Lab::filler(2);
    lab.ok("ai-resolve --app shop-insights --save-notes");
    assert_eq!(app_of(&lab, "ai-list"), APP_ID);

    let related =
        format!("\r\n## Related Resources\r\n\r\n| Role | App ID |\r\n|--|--|\r\n| Search | `{OTHER}` |\r\nMy notes");
    lab.write(
        "investigation-notes.md",
        format!("# Outage\r\n\r\n| Field | Value |\r\n|--|--|\r\n| App ID | `{OTHER}` |\r\n{related}"),
    );
    lab.ok("ai-resolve --app shop-insights --save-notes");
    let notes = fs::read_to_string(lab.path("investigation-notes.md")).unwrap();
    assert!(
        notes.starts_with("# Outage\r\n") && notes.ends_with(&related) && notes.contains("`shop-rg` |\r\n"),
        "{notes}"
    );
    assert_eq!(app_of(&lab, "ai-list"), APP_ID);
}
