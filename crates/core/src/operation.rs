//! Matching operations to a name as people type it.

/// From the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// `order` for `GET /orders`.
    Part,
    /// `/orders/42` for `GET /orders/{id}`.
    Path,
    /// `/orders` for `GET /orders`.
    Route,
    Name,
}

/// Keeps only the items that fit as well as any does, so that `/orders` does not also bring `/orders/{id}`.
pub fn keep_best_fits<T>(items: &mut Vec<T>, typed: &str, operation: impl Fn(&T) -> Option<&str>) {
    let typed = typed.trim().to_lowercase();
    let fit_of = |item: &T| fit(&typed, &operation(item)?.to_lowercase());
    let best = items.iter().filter_map(fit_of).max();
    items.retain(|item| best.is_some() && fit_of(item) == best);
}

fn fit(typed: &str, name: &str) -> Option<Fit> {
    let route = name.split_once(' ').map_or(name, |(_, route)| route);
    let fits = [
        (Fit::Name, name == typed),
        (Fit::Route, parts(route).eq(parts(typed))),
        (Fit::Path, fills(route, typed) || fills(name, typed)),
        (Fit::Part, name.contains(typed)),
    ];
    fits.into_iter().find_map(|(fit, holds)| holds.then_some(fit))
}

/// A route that is all parameters, such as `/{slug}`, would be filled by any word, so it never counts.
fn fills(template: &str, typed: &str) -> bool {
    let is_parameter = |part: &str| part.starts_with('{');
    !parts(template).all(is_parameter)
        && parts(template).count() == parts(typed).count()
        && parts(template).zip(parts(typed)).all(|(part, typed)| part == typed || is_parameter(part))
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.trim_matches('/').split('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_catch_all_route_does_not_hide_a_partial_name() {
        let mut names = vec!["GET /{slug}", "POST /api/checkout"];
        keep_best_fits(&mut names, "Checkout", |name| Some(name));
        assert_eq!(names, ["POST /api/checkout"]);
    }
}
