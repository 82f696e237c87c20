//! Order statistics over durations, and tests of whether two sets of them differ.

/// The value below which `percent` of `sorted` lies, interpolated between its neighbours.
pub fn percentile(sorted: &[f64], percent: f64) -> Option<f64> {
    let rank = sorted.len().checked_sub(1)? as f64 * percent / 100.0;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    Some(below + (above - below) * rank.fract())
}

/// Rounds to the microsecond, which is finer than any trace measures and keeps records short.
pub fn round_ms(ms: f64) -> f64 {
    (ms * 1000.0).round() / 1000.0 + 0.0 // the addition turns -0 into 0
}

/// The outcome of the Mann-Whitney U test.
#[derive(Clone, Copy, Debug)]
pub struct RankTest {
    /// Two-sided: the chance of ranks this far apart if both sets came from one distribution.
    pub p: f64,
    /// The least `p` that sets of these sizes can give.
    pub least_p: f64,
    /// Whether values of the second set tend to be the larger.
    pub second_is_larger: bool,
}

/// Up to this many values in the smaller set, the normal approximation is poor in the tails that matter here.
const EXACT_UP_TO: usize = 20;

/// Compares two sorted sets, neither of them empty.
pub fn rank_test(first: &[f64], second: &[f64]) -> RankTest {
    let (n, m) = (first.len() as f64, second.len() as f64);
    // The pairs in which the second set has the larger value, with a tie as half.
    let below =
        |value: &f64| first.partition_point(|other| other < value) + first.partition_point(|other| other <= value);
    let wins = second.iter().map(below).sum::<usize>() as f64 / 2.0;
    let u = wins.min(n * m - wins);

    let (few, many) = (first.len().min(second.len()), first.len().max(second.len()));
    let orders: f64 = (1..=few).map(|i| (many + i) as f64 / i as f64).product();
    let p = if few <= EXACT_UP_TO {
        2.0 * orders_with_u_up_to(u.ceil() as usize, few, many) / orders
    } else {
        let mut all = [first, second].concat();
        all.sort_by(f64::total_cmp);
        let ties: f64 = all.chunk_by(|a, b| a == b).map(|tied| (tied.len() as f64).powi(3) - tied.len() as f64).sum();
        let variance = n * m / 12.0 * (n + m + 1.0 - ties / ((n + m) * (n + m - 1.0)));
        let distance = n * m / 2.0 - u - 0.5;
        if distance > 0.0 { libm::erfc(distance / (2.0 * variance).sqrt()) } else { 1.0 }
    };
    RankTest { p: p.min(1.0), least_p: 2.0 / orders, second_is_larger: wins > n * m / 2.0 }
}

/// The ways to interleave two sets are counted, by U, in the coefficients of a Gaussian binomial.
fn orders_with_u_up_to(u: usize, few: usize, many: usize) -> f64 {
    let mut counts = vec![0.0; u + 1];
    counts[0] = 1.0;
    for i in 1..=few {
        (many + i..=u).rev().for_each(|at| counts[at] -= counts[at - many - i]);
        (i..=u).for_each(|at| counts[at] += counts[at - i]);
    }
    counts.iter().sum()
}

/// Holm's correction: what each p-value is worth, given that all of them were tried.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut corrected, mut largest) = (vec![1.0; p_values.len()], 0.0_f64);
    for (rank, index) in order.into_iter().enumerate() {
        largest = largest.max(p_values[index] * (p_values.len() - rank) as f64);
        corrected[index] = largest.min(1.0);
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(count: u32, from: f64) -> Vec<f64> {
        (0..count).map(|step| from + f64::from(step)).collect()
    }

    #[test]
    fn p_values_equal_those_of_scipy() {
        for (first, second, expected) in [
            (steps(5, 0.0), steps(5, 10.0), 7.9365079e-03),
            (steps(12, 0.0), steps(20, 2.5), 2.7182616e-03),
            (steps(20, 0.0), steps(300, 0.5), 1.7771703e-19),
            (steps(30, 0.0), steps(40, 4.0), 1.9083291e-03),
            (vec![7.0; 30], vec![7.0; 30], 1.0),
        ] {
            for test in [rank_test(&first, &second), rank_test(&second, &first)] {
                assert!((test.p / expected - 1.0).abs() < 1e-6, "{} for {expected}", test.p);
            }
        }
    }

    #[test]
    fn holm_asks_most_of_the_smallest() {
        assert_eq!(holm(&[0.5, 0.0625, 0.125, 0.15625]), [0.5, 0.25, 0.375, 0.375]);
    }
}
