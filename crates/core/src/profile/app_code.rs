//! Telling the app's own code from the framework's and from libraries.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::Category;

/// The first part of the modules and namespaces of .NET and of widely used libraries, in lower case.
static LIBRARIES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    include_str!("libraries.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_whitespace)
        .collect()
});

/// The rule for which frames are the app's: all but .NET and well-known libraries, unless the user says otherwise.
#[derive(Clone, Debug, Default)]
pub struct AppCode {
    /// Namespaces, types or modules that are the app's.
    pub app: Vec<String>,
    /// Those that are not. The longer prefix wins when both match.
    pub library: Vec<String>,
    /// The process's entry assembly, which is the app's even when it is named like a library.
    pub entry_module: Option<String>,
}

impl AppCode {
    /// [`Category::App`] or [`Category::Framework`], for a method's source name.
    pub fn category(&self, module: Option<&str>, name: &str) -> Category {
        self.chosen(module, name).unwrap_or_else(|| {
            // The namespace counts too, because source generators put framework code in the app's module.
            let library = name.starts_with('(') || is_library(name) || module.is_some_and(is_library);
            if library && !self.is_entry_code(module, name) { Category::Framework } else { Category::App }
        })
    }

    fn is_entry_code(&self, module: Option<&str>, name: &str) -> bool {
        // The Functions host and the like are entry assemblies too.
        let entry =
            self.entry_module.as_deref().filter(|&entry| module == Some(entry) && !is_under(entry, "Microsoft.Azure"));
        entry.is_some_and(|entry| !is_library(name) || is_under(name, entry))
    }

    /// The category, if the user has chosen one for this method.
    pub fn chosen(&self, module: Option<&str>, name: &str) -> Option<Category> {
        let longest = |prefixes: &[String]| {
            let matches = |prefix: &&String| is_under(name, prefix) || module.is_some_and(|m| is_under(m, prefix));
            prefixes.iter().filter(matches).map(String::len).max()
        };
        match (longest(&self.app), longest(&self.library)) {
            (None, None) => None,
            (app, library) if app > library => Some(Category::App),
            _ => Some(Category::Framework),
        }
    }
}

fn is_library(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let prefix_ends = name.match_indices(['.', ' ']).map(|(at, _)| at).take(2);
    prefix_ends.chain([name.len()]).any(|end| LIBRARIES.contains(&name[..end]))
}

/// Whether `prefix` is the whole of `name` or its leading parts, in any case.
fn is_under(name: &str, prefix: &str) -> bool {
    let prefix = prefix.trim().trim_end_matches(['.', '*']);
    name.split_at_checked(prefix.len()).is_some_and(|(head, rest)| {
        head.eq_ignore_ascii_case(prefix) && (rest.is_empty() || rest.starts_with(['.', ' ']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_are_told_by_module_or_namespace() {
        let is_app = |module, name| AppCode::default().category(Some(module), name) == Category::App;
        assert!(is_app("Clinic.Web", "Northwind.Care.Triage.Rank"));
        assert!(is_app("Systematic", "Systematic.Job.Run"));
        assert!(is_app("Api", "Program.Main (lambda)"));
        assert!(!is_app("newtonsoft.json", "Newtonsoft.Json.JsonConvert.SerializeObject"));
        assert!(!is_app("StackExchange.Redis", "StackExchange.Redis.RedisDatabase.StringGet"));
        assert!(!is_app("System.Console", "Interop.Sys.Read"));
        assert!(!is_app("Api", "System.Text.RegularExpressions.Generated.Runner.Scan"));
        assert!(!is_app("Anonymously Hosted DynamicMethods Assembly", "dynamicClass.lambda_method1"));
    }

    #[test]
    fn the_longer_choice_wins() {
        let rule = AppCode {
            app: vec!["microsoft.eShop".into(), "Acme.Db.Mine".into()],
            library: vec!["Acme.*".into()],
            entry_module: Some("Nest.Api".into()),
        };
        assert_eq!(rule.category(None, "Microsoft.eShop.Cart.Add"), Category::App);
        assert_eq!(rule.category(Some("Nest.Api"), "Nest.Api.Eggs.Count"), Category::App);
        assert_eq!(rule.category(None, "Acme.Db.Run"), Category::Framework);
        assert_eq!(rule.category(None, "Acme.Db.Mine.Run"), Category::App);
    }
}
