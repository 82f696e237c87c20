//! What the tools that call Azure share: flags, sign-in, and knowing which app and which trace is meant.

mod flags;
pub mod notes;
pub mod progress;
pub mod prompt;
mod subject;
mod window;

use std::{
    io::{self, IsTerminal},
    sync::{Arc, Mutex, OnceLock},
};

use aiprof_azure::{AppId, AppName, Azure, Memo, Resolver, arm::Component, variable};
use aiprof_core::{
    ndjson::{Item, Reader},
    record::{App, Record},
};
use anyhow::{Context as _, anyhow};

pub use self::{
    flags::{AzureFlags, duration, jobs},
    subject::{Subject, Wanted},
    window::WindowFlags,
};
use crate::shell::{Exit, Input, Inputs, Output, messages};

/// The connection to Azure, and the app that the command line, the input or the environment names.
pub struct Context {
    pub azure: Arc<Azure>,
    pub resolver: Resolver,
    flag: Option<AppName>,
    /// The app of the latest token or app record.
    piped: Mutex<Option<AppName>>,
    fallback: OnceLock<Result<Option<AppName>, String>>,
    components: Memo<AppName, Component>,
}

impl Context {
    pub fn new(flags: &AzureFlags) -> anyhow::Result<Context> {
        let azure = Arc::new(Azure::new(flags.settings()).map_err(usage)?);
        let problem = "AIPROF_TOKENS does not hold token records; set it with AIPROF_TOKENS=$(ai-token --all)";
        for item in Reader::new(variable("AIPROF_TOKENS").unwrap_or_default().as_bytes()) {
            let Ok((_, Item::Record(Record::Token(token)))) = item else { return Err(usage(problem)) };
            azure.give_token(*token).map_err(|error| usage(format!("AIPROF_TOKENS: {error}")))?;
        }
        let flag =
            flags.app.as_deref().map(str::parse).transpose().map_err(|error| usage(format!("--app: {error}")))?;
        let (piped, fallback, components) = Default::default();
        Ok(Context { resolver: Resolver::new(azure.clone()), azure, flag, piped, fallback, components })
    }

    /// Takes in a token or app record. False for any other kind.
    pub fn accept(&self, record: &Record) -> bool {
        let app = match record {
            Record::Token(token) => (self.azure.give_token((**token).clone()))
                .and_then(|()| token.app_id.as_deref().map(|id| id.parse().map(AppName::Id)).transpose())
                .map_err(anyhow::Error::from),
            Record::App(app) => name_of(app).map(Some),
            _ => return false,
        };
        match app {
            Ok(Some(app)) => *self.piped.lock().unwrap() = Some(app),
            Ok(None) => {}
            Err(error) => messages::fail(&error),
        }
        true
    }

    pub fn has_app_flag(&self) -> bool {
        self.flag.is_some()
    }

    pub fn piped_app(&self) -> Option<AppName> {
        self.piped.lock().unwrap().clone()
    }

    /// The app for a record that names `own`: `--app`, that, the records before it, `AIPROF_APP`, or the notes.
    pub fn app(&self, own: Option<AppName>) -> anyhow::Result<AppName> {
        if let Some(app) = self.flag.clone().or(own).or_else(|| self.piped_app()) {
            return Ok(app);
        }
        let fallback = self.fallback.get_or_init(|| fallback_app().map_err(|error| format!("{error:#}")));
        fallback.clone().map_err(usage)?.ok_or_else(|| {
            usage("no app: name one with --app or AIPROF_APP, or pipe its record in; `ai-list apps` shows yours")
        })
    }

    /// Reads stdin for tokens and the apps to work on, unless `--app` or `AIPROF_APP` has named one.
    pub fn read_piped_apps(&self) -> anyhow::Result<Vec<AppName>> {
        let mut apps = Vec::new();
        if self.flag.is_some() || variable("AIPROF_APP").is_some() || io::stdin().is_terminal() {
            return Ok(apps);
        }
        for Input { item, origin } in Inputs::stdin() {
            let app = match item {
                Item::Record(record) if self.accept(&record) => self.piped_app(),
                Item::Record(record) => {
                    let fields = serde_json::to_value(&record)?;
                    fields["app_id"].as_str().map(|id| id.parse().map(AppName::Id)).transpose().context(origin)?
                }
                Item::Word(word) => Some(word.parse().context(origin)?),
            };
            apps.extend(app.filter(|app| !apps.contains(app)));
        }
        Ok(apps)
    }

    /// The apps for a tool that takes no other input. There is at least one.
    pub fn apps(&self) -> anyhow::Result<Vec<AppName>> {
        let piped = self.read_piped_apps()?;
        if piped.is_empty() { Ok(vec![self.app(None)?]) } else { Ok(piped) }
    }

    pub fn app_id(&self, app: &AppName) -> aiprof_azure::Result<AppId> {
        match app {
            AppName::Id(id) => Ok(id.clone()),
            _ => Ok(self.component(app)?.app_id),
        }
    }

    pub fn component(&self, app: &AppName) -> aiprof_azure::Result<Component> {
        let component = self.components.get(app.clone(), || self.azure.component(app))?;
        // Whoever asks for it by its ID next needs no call.
        _ = self.components.get(AppName::Id(component.app_id.clone()), || Ok(component.clone()));
        Ok(component)
    }
}

pub fn name_of(app: &App) -> anyhow::Result<AppName> {
    let spelling = [&app.app_id, &app.resource_id, &app.name].into_iter().flatten().next();
    spelling
        .ok_or_else(|| anyhow!("an app record has no app_id, resource_id or name"))?
        .parse()
        .context("an app record")
}

fn fallback_app() -> anyhow::Result<Option<AppName>> {
    if let Some(text) = variable("AIPROF_APP") {
        return text.parse().map(Some).context("AIPROF_APP");
    }
    let app = notes::read()?;
    app.iter().for_each(|app| messages::note(format!("the app is {app}, from {}", notes::FILE)));
    Ok(app)
}

pub fn usage(message: impl ToString) -> anyhow::Error {
    Exit::Usage(message.to_string()).into()
}

/// Reports each record's failure. A cause that many share, such as being signed out, is spelled out only once.
#[derive(Default)]
pub struct Failures {
    last_cause: String,
}

impl Failures {
    /// A usage error is handed back, to end the tool.
    pub fn report(&mut self, error: anyhow::Error) -> anyhow::Result<()> {
        let cause = error.root_cause().to_string();
        if error.is::<Exit>() {
            return Err(usage(cause));
        }
        let repeated = cause == self.last_cause && error.chain().count() > 1;
        messages::fail(&if repeated { anyhow!("{error}: as above") } else { error });
        self.last_cause = cause;
        Ok(())
    }

    /// Writes a record, or reports why there is none.
    pub fn write(&mut self, output: &mut Output, result: anyhow::Result<Record>) -> anyhow::Result<()> {
        result.map_or_else(|error| self.report(error), |record| Ok(output.write(record)?))
    }
}
