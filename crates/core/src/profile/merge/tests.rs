use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::RngSeed};

use super::*;
use crate::profile::{AppCode, Cause};

const METHODS: [&str; 5] = ["Shop.A.Get", "Shop.B.Put", "Shop.B.Put (lambda)", "System.String.Concat", "(GC pause)"];
const REASONS: [&str; 7] = ["the request has no stop", "the request has no start; a; b", "a; b", "b", "c", "d", "e"];

prop_compose! {
    fn profile()(
        stacks in vec((vec(select(&METHODS[..]), 0..4), option::of(select(&Cause::ALL[..])), 0..90_000_u32), 0..5),
        names in vec(option::of(select(&["x", "y"][..])), 3),
        source in select(&[Source::Local, Source::Service][..]),
        partial in option::of(select(&REASONS[..])),
        (count, second, cut) in (0..2_u64, option::of(0..9_i64), any::<bool>()),
    ) -> Profile {
        let mut tree = CallTree::new(&Frame::named("root"));
        for (stack, leaf, microseconds) in stacks {
            let frames = stack.into_iter().map(|name| Frame::method(None, name, &AppCode::default()));
            let frames = frames.chain(leaf.map(|cause| Frame::leaf(cause).clone()));
            let node = frames.fold(CallTree::ROOT, |parent, frame| tree.child(parent, &frame));
            tree.add_ms(node, f64::from(microseconds) / 1000.0);
            if leaf.is_none() {
                tree.mark_unopened(node);
            }
        }
        let (nodes, name) = (tree.nodes(), |index: usize| names[index].map(String::from));
        Profile {
            source, count, cut,
            operation: name(0), role_name: name(1), role_instance: name(2),
            timestamp: second.map(|second| jiff::Timestamp::constant(second, 0)),
            partial: partial.map(String::from),
            wall_ms: nodes[0].total_ms,
            cpu_ms: second.map(|_| nodes[0].total_ms),
            nodes,
            ..Profile::default()
        }
    }
}

/// Through JSON, as between two machines.
fn merged(by: GroupBy, profiles: &[Profile]) -> Vec<Profile> {
    let mut merger = Merger::new(by);
    profiles.iter().for_each(|profile| merger.add(profile.clone()));
    serde_json::from_str(&json(&merger.finish())).unwrap()
}

fn json(profiles: &[Profile]) -> String {
    serde_json::to_string(profiles).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn merging_ignores_order_and_grouping_and_conserves_time(
        (profiles, shuffled) in vec(profile(), 1..12).prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
        by in select(&[GroupBy::Operation, GroupBy::Role, GroupBy::Instance, GroupBy::All][..]),
        batch in 1..5_usize,
    ) {
        let at_once = merged(by, &profiles);
        let batches: Vec<Profile> = shuffled.chunks(batch).flat_map(|batch| merged(by, batch)).collect();
        prop_assert_eq!(json(&merged(by, &shuffled)), json(&at_once));
        prop_assert_eq!(json(&merged(by, &batches)), json(&at_once));
        prop_assert_eq!(json(&merged(GroupBy::All, &at_once)), json(&merged(GroupBy::All, &profiles)));

        let measures: [fn(&Profile) -> f64; 5] = [
            |profile| profile.wall_ms,
            |profile| profile.nodes[0].total_ms,
            |profile| profile.own_ms().iter().sum(),
            |profile| profile.leaf_ms(Cause::Await),
            |profile| profile.count as f64,
        ];
        for measure in measures {
            let total = |profiles: &[Profile]| round_ms(profiles.iter().map(measure).sum());
            prop_assert_eq!(total(&at_once), total(&profiles));
        }
    }
}
