//! Telling requests with no name apart, by the method that handles them.

use std::collections::BTreeMap;

use super::{Category, Node, method_of};

/// The entry of a request in which none of the app's code was sampled.
pub const NO_APP_CODE: &str = "(no app code sampled)";

/// The methods by which ASP.NET Core calls middleware and filters, which every request passes through.
const PIPELINE: [&str; 9] = [
    ".Invoke",
    ".InvokeAsync",
    ".OnActionExecutionAsync",
    ".OnActionExecuting",
    ".OnActionExecuted",
    ".OnAuthorizationAsync",
    ".OnResourceExecutionAsync",
    ".OnResultExecutionAsync",
    ".HandleAuthenticateAsync",
];

/// The outermost of the app's methods that says which endpoint ran, and the one with most time if there are several.
///
/// Lambdas and middleware count only when there is nothing else: all the lambdas of `Program.Main` have one name.
pub fn entry_method(nodes: &[Node]) -> &str {
    let is_shared = |name: &str| {
        name.ends_with(" (lambda)")
            || name.contains("Middleware.")
            || PIPELINE.iter().any(|suffix| method_of(name).ends_with(suffix))
    };
    outermost(nodes, |name| !is_shared(name)).or_else(|| outermost(nodes, |_| true)).unwrap_or(NO_APP_CODE)
}

fn outermost(nodes: &[Node], counts: impl Fn(&str) -> bool) -> Option<&str> {
    let mut times: BTreeMap<&str, f64> = BTreeMap::new();
    let mut inside: Vec<bool> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let below_entry = node.parent.is_some_and(|parent| inside[parent]);
        let is_entry = !below_entry && node.category == Category::App && counts(&node.name);
        if is_entry {
            *times.entry(method_of(&node.name)).or_default() += node.total_ms;
        }
        inside.push(below_entry || is_entry);
    }
    times.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(method, _)| method)
}
