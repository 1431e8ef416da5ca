//! Models that differ only by their seed count as one system, whose interval allows for their spread.

use auricle_stage::Identity;

use crate::model::Model;
use crate::scores::{Entry, Plan};

/// Student's t at 97.5%, from one degree of freedom on. More take the last.
const T_QUANTILES: [f64; 12] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179];

/// The plan's systems as entries. A model joins the first entry of its kind that lacks its seed.
pub fn lineup(plan: &Plan, models: &[Model]) -> Vec<Entry> {
    let run = |place: usize| {
        let model = models.iter().find(|model| model.name == plan.systems[place])?;
        Some((model.name.as_str(), &model.manifest.as_ref()?.identity))
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for place in 0..plan.systems.len() {
        let is_sibling = |&other: &usize| run(place).zip(run(other)).is_some_and(|(a, b)| differ_only_by_seed(a, b));
        match groups.iter_mut().find(|members| members.iter().all(is_sibling)) {
            Some(members) => members.push(place),
            None => groups.push(vec![place]),
        }
    }
    let names = |members: &[usize]| members.iter().map(|&place| plan.systems[place].as_str()).collect::<Vec<_>>();
    let shared: Vec<String> = groups.iter().map(|members| shared_words(&names(members))).collect();
    let entry = |(members, name): (Vec<usize>, &String)| {
        let is_taken = plan.systems.contains(name) || shared.iter().filter(|other| *other == name).count() > 1;
        Entry { name: if name.is_empty() || is_taken { names(&members).join("+") } else { name.clone() }, members }
    };
    groups.into_iter().zip(&shared).map(entry).collect()
}

fn differ_only_by_seed((name, run): (&str, &Identity), (other_name, other): (&str, &Identity)) -> bool {
    let mut settings = run.settings.clone();
    settings["seed"] = other.settings["seed"].clone();
    // The models that these were built on may differ by their seeds too, and only the names can say so.
    let unseeded = |name: &str| name.split('-').filter(|word| !word.starts_with("seed")).collect::<String>();
    let share_data = run.inputs.get("data") == other.inputs.get("data");
    let share_inputs = run.inputs == other.inputs || (share_data && unseeded(name) == unseeded(other_name));
    run.stage == other.stage && run.settings != other.settings && settings == other.settings && share_inputs
}

/// `gan-a` for `gan-a-seed0` and `gan-a-seed1`.
fn shared_words(names: &[&str]) -> String {
    let is_shared = |(at, word): &(usize, &str)| names.iter().all(|name| name.split('-').nth(*at) == Some(word));
    names[0].split('-').enumerate().filter(is_shared).map(|(_, word)| word).collect::<Vec<_>>().join("-")
}

/// The sample standard deviation of each seed's score, where there are several.
pub fn deviation(scores: &[f64]) -> Option<f64> {
    let count = scores.len() as f64;
    let mean = scores.iter().sum::<f64>() / count;
    (scores.len() > 1).then(|| (scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt())
}

/// Half the 95% interval that the seeds alone give to a mean, or to a difference of two, by Welch's t.
pub fn margin(sides: &[Vec<f64>]) -> f64 {
    let parts = sides.iter().filter_map(|scores| Some((deviation(scores)?.powi(2), scores.len() as f64)));
    let (mut variance, mut spread) = (0.0, 0.0);
    for (own, count) in parts {
        variance += own / count;
        spread += (own / count).powi(2) / (count - 1.0);
    }
    if variance == 0.0 {
        return 0.0;
    }
    // Rounding must not take a whole number of degrees down by one.
    let freedom = (variance * variance / spread + 1e-9) as usize;
    T_QUANTILES[freedom.clamp(1, T_QUANTILES.len()) - 1] * variance.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_named_by_what_its_members_share() {
        assert_eq!(shared_words(&["gan-a-seed0", "gan-a-seed1"]), "gan-a");
        assert_eq!(shared_words(&["run1-gan", "run2-gan"]), "gan");
        assert_eq!(shared_words(&["x", "y"]), "");
    }

    #[test]
    fn the_margin_is_students_for_one_side_and_welchs_for_two() {
        let (near, far) = (vec![1.0, 2.0, 3.0], vec![5.0, 6.0, 7.0]);
        assert!((margin(&[near.clone(), vec![9.0]]) - 4.303 / 3f64.sqrt()).abs() < 1e-9);
        assert!((margin(&[near, far]) - 2.776 * (2.0f64 / 3.0).sqrt()).abs() < 1e-9);
        assert_eq!(margin(&[vec![1.0], vec![2.0]]), 0.0);
    }
}
