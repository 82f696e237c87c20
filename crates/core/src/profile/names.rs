//! From the compiler's names for methods to those in the source.

/// Turns a compiled name into `Namespace.Type.Method`, without arguments, generics or generated classes.
///
/// A lambda or local function is named after the method around it: `Shop.Cart.Total (lambda)`.
pub fn source_name(compiled: &str) -> String {
    let mut name = String::with_capacity(compiled.len());
    let parts: Vec<&str> = split_parts(compiled).into_iter().map(without_file_prefix).collect();
    let generated_at = parts.iter().position(|part| part.starts_with('<')).unwrap_or(parts.len());
    for (index, part) in parts[..generated_at].iter().enumerate() {
        if index > 0 {
            name.push('.');
        }
        name.push_str(part.split(['`', '[', '<']).next().unwrap_or(part));
    }

    // Compiled expressions are numbered in the order in which each process happened to need them.
    if name.starts_with("dynamicClass.lambda_method") {
        name.truncate("dynamicClass.lambda_method".len());
    }

    let generated = &parts[generated_at..];
    let (method, inner) = match generated.iter().rev().find_map(|part| written_method(part)) {
        Some(found) => found,
        // A closure's own members, or a class with no counterpart in the source.
        None => (generated.last().copied().unwrap_or_default(), None),
    };
    if !name.is_empty() && !method.is_empty() {
        name.push('.');
    }
    name.push_str(method);
    if let Some(inner) = inner {
        name.extend([" (", inner, ")"]);
    }
    name
}

/// The method that a frame's name counts as: the one around it, for a lambda or local function.
pub fn method_of(name: &str) -> &str {
    name.split_once(" (").map_or(name, |(method, _)| method)
}

/// Splits at the dots and pluses that are outside brackets, and drops the argument list.
fn split_parts(compiled: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, byte) in compiled.bytes().enumerate() {
        match byte {
            b'<' | b'[' => depth += 1,
            b'>' | b']' => depth = depth.saturating_sub(1),
            b'(' if depth == 0 && at > 0 => {
                parts.push(&compiled[start..at]);
                return parts;
            }
            // The second dot of `Type..ctor` belongs to the name.
            b'.' | b'+' if depth == 0 && at > start => {
                parts.push(&compiled[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&compiled[start..]);
    parts
}

/// The method that a generated name comes from, and which lambda or local function in it is meant.
///
/// `<Get>d__0` is Get's state machine, `<Get>b__0` a lambda in it and `<Get>g__Sum|0_0` its local function Sum.
/// They nest: `<<Get>b__0>d` is the state machine of an async lambda.
fn written_method(part: &str) -> Option<(&str, Option<&str>)> {
    let body = part.trim_start_matches('<');
    if body.len() == part.len() {
        return None;
    }
    let mut depth = 0;
    let end = body.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth < 0
    })?;
    let (method, suffixes) = body.split_at(end);
    // An explicit implementation spells out its interface, with dots or dashes.
    let method = if method.starts_with('.') { method } else { method.rsplit(['.', '-']).next()? };
    let inner = match suffixes.split_once(">g__") {
        Some((_, local)) => local.split(['|', '>']).next(),
        None => suffixes.contains(">b__").then_some("lambda"),
    };
    // `<>c` holds closures, and comes from no method.
    (!method.is_empty()).then_some((method, inner))
}

/// A file-local type is compiled as `<File>F1A2…__Type`.
fn without_file_prefix(part: &str) -> &str {
    let hashed = part.strip_prefix('<').and_then(|rest| rest.split_once('>')?.1.strip_prefix('F'));
    hashed.and_then(|rest| rest.split_once("__")).map_or(part, |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn generated_names_read_as_in_the_source() {
        for (compiled, expected) in [
            ("Shop.Shipping+<GetQuoteAsync>d__0.MoveNext", "Shop.Shipping.GetQuoteAsync"),
            ("Shop.Cart+Line.Total(int32,class System.String)", "Shop.Cart.Line.Total"),
            ("Shop.Cart..ctor()", "Shop.Cart..ctor"),
            ("Shop.Cart+<>c.<.cctor>b__4_0", "Shop.Cart..cctor (lambda)"),
            ("Shop.Repo`1+<LoadAsync>d__2`1[System.__Canon,System.Int32].MoveNext", "Shop.Repo.LoadAsync"),
            ("System.Collections.Generic.List`1[Shop.Cart+<>c].Add", "System.Collections.Generic.List.Add"),
            ("Shop.Cart+<>c__DisplayClass3_0.<Total>b__0", "Shop.Cart.Total (lambda)"),
            ("Shop.Cart+<>c+<<Pay>b__1_0>d.MoveNext", "Shop.Cart.Pay (lambda)"),
            ("Shop.Cart.<Total>g__Sum|2_0", "Shop.Cart.Total (Sum)"),
            ("Shop.Cart+<<Pay>g__Retry|1_0>d.MoveNext", "Shop.Cart.Pay (Retry)"),
            ("Program.<Main>$(class System.String[])", "Program.Main"),
            ("Program+<>c+<<<Main>$>b__0_1>d.MoveNext", "Program.Main (lambda)"),
            (
                "Shop.Feed+<Read>d__1.System.Collections.Generic.IAsyncEnumerator<System.Int32>.MoveNextAsync",
                "Shop.Feed.Read",
            ),
            ("Shop.Job+<Shop-IJob<System-Int32>-Run>d__1.MoveNext", "Shop.Job.Run"),
            ("Shop.Job.Shop.IJob<System.Int32>.Run", "Shop.Job.Shop.IJob.Run"),
            ("Shop.<Cart>F0A1B__Line.Total", "Shop.Line.Total"),
            ("Shop.<Cart>F0A1B__Line+<Pay>d__0.MoveNext", "Shop.Line.Pay"),
        ] {
            assert_eq!(source_name(compiled), expected);
        }
        assert_eq!(method_of("Shop.Cart.Total (Sum)"), "Shop.Cart.Total");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn any_name_keeps_its_namespace(rest in r"(<|>|\.|\+|`|\[|\]|\(|b__|g__|d|F__|é|\||\$){0,14}") {
            let name = source_name(&format!("Shop.{rest}"));
            prop_assert!(name.starts_with("Shop"));
        }
    }
}
