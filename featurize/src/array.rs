//! Which part of the work is this process's: `--shard I/N`, or a scheduler's array variables.

use std::fmt;

use anyhow::Result;
use auricle_stage::usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    /// All of the work.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// The shard that does a unit. Units are dealt out in turn, so that every shard gets a like share of any corpus.
    pub fn of_unit(unit: usize, count: usize) -> Self {
        Self { index: unit % count, count }
    }

    pub fn owns(self, unit: usize) -> bool {
        Self::of_unit(unit, self.count) == self
    }

    /// Reads `I/N`, `auto` or `auto/N`. `variable` looks into the environment.
    pub fn parse(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let malformed = || usage(format!("--shard {text}: expected I/N with I from 0 to N - 1, `auto` or `auto/N`"));
        let number = |digits: &str| digits.parse::<usize>().map_err(|_| malformed());
        let from_array = |count| {
            let shard = Self::from_array(count, |name| variable(name)?.trim().parse().ok());
            shard.map_err(|cause| usage(format!("--shard {text}: {cause}")))
        };
        let shard = match text.split_once('/') {
            None if text == "auto" => from_array(None)?,
            None => return Err(malformed()),
            Some(("auto", count)) => from_array(Some(number(count)?))?,
            Some((index, count)) => Self { index: number(index)?, count: number(count)? },
        };
        if shard.index < shard.count { Ok(shard) } else { Err(malformed()) }
    }

    /// `number` gives `None` for a variable that is no number, such as Grid Engine's `undefined`.
    fn from_array(count: Option<usize>, number: impl Fn(&str) -> Option<usize>) -> Result<Self, String> {
        let step = |name| number(name).unwrap_or(1).max(1);
        let ranged = |task: usize, first: usize, last: Option<usize>, step: usize| {
            (task.saturating_sub(first) / step, last.map(|last| last.saturating_sub(first) / step + 1))
        };
        // An array of unknown start may count from 0 or from 1: task N then does shard 0.
        let unranged = |task: usize| (if Some(task) == count { 0 } else { task }, None);
        let (index, known) = if let Some(task) = number("SLURM_ARRAY_TASK_ID") {
            let (first, step) = (number("SLURM_ARRAY_TASK_MIN").unwrap_or(0), step("SLURM_ARRAY_TASK_STEP"));
            let tasks = number("SLURM_ARRAY_TASK_COUNT");
            // An array of another size than N reruns some of the tasks, so its own range says nothing.
            if count.is_some() && count != tasks { unranged(task) } else { (ranged(task, first, None, step).0, tasks) }
        } else if let Some(task) = number("SGE_TASK_ID") {
            let first = number("SGE_TASK_FIRST").filter(|_| count.is_none()).unwrap_or(1);
            ranged(task, first, number("SGE_TASK_LAST"), step("SGE_TASK_STEPSIZE"))
        } else if let Some(task) = number("LSB_JOBINDEX").filter(|&task| task > 0) {
            ranged(task, 1, number("LSB_JOBINDEX_END"), step("LSB_JOBINDEX_STEP"))
        } else if let Some(task) = number("PBS_ARRAY_INDEX").or_else(|| number("PBS_ARRAYID")) {
            unranged(task)
        } else if let Some(task) = number("JOB_COMPLETION_INDEX") {
            (task, None)
        } else {
            return Err(
                "this is no task of a SLURM, PBS, Grid Engine, LSF or Kubernetes array. Give --shard I/N.".into()
            );
        };
        let count =
            count.or(known).ok_or("this scheduler does not tell the array's size. Give it as --shard auto/N.")?;
        if index >= count {
            return Err(format!(
                "this task would be shard {index} of {count}. Number the array's tasks 0 to N - 1, or 1 to N."
            ));
        }
        Ok(Self { index, count })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, environment: &str) -> Result<String> {
        let pairs = || environment.split(' ').filter_map(|pair| pair.split_once('='));
        let variable = |name: &str| pairs().find(|(key, _)| *key == name).map(|(_, value)| value.to_owned());
        Shard::parse(text, variable).map(|shard| shard.to_string())
    }

    #[test]
    fn each_schedulers_task_finds_its_shard() {
        let slurm = |task, first, step, count| {
            let names = ["ID", "MIN", "STEP", "COUNT"].iter().zip([task, first, step, count]);
            names.map(|(name, value): (_, u32)| format!("SLURM_ARRAY_TASK_{name}={value} ")).collect::<String>()
        };
        for (text, environment, expected) in [
            ("2/7", "SLURM_ARRAY_TASK_ID=5", "2/7"),
            ("auto", &slurm(0, 0, 1, 4), "0/4"),
            ("auto", &slurm(4, 1, 1, 4), "3/4"),
            ("auto", &slurm(16, 10, 3, 5), "2/5"),
            ("auto/4", &slurm(4, 1, 1, 4), "3/4"),
            ("auto/7", &slurm(3, 3, 1, 1), "3/7"),
            ("auto", "SGE_TASK_ID=1 SGE_TASK_FIRST=1 SGE_TASK_LAST=7 SGE_TASK_STEPSIZE=1", "0/7"),
            ("auto", "SGE_TASK_ID=6 SGE_TASK_FIRST=2 SGE_TASK_LAST=8 SGE_TASK_STEPSIZE=2", "2/4"),
            ("auto/7", "SGE_TASK_ID=7", "6/7"),
            ("auto", "LSB_JOBINDEX=3 LSB_JOBINDEX_END=3", "2/3"),
            ("auto/4", "PBS_ARRAY_INDEX=0", "0/4"),
            ("auto/4", "PBS_ARRAYID=4", "0/4"),
            ("auto/4", "SGE_TASK_ID=undefined LSB_JOBINDEX=0 JOB_COMPLETION_INDEX=3", "3/4"),
        ] {
            assert_eq!(parse(text, environment).unwrap(), expected, "{environment}");
        }
    }

    #[test]
    fn what_names_no_shard_is_a_usage_error() {
        for (text, environment, expected) in [
            ("7/7", "", "from 0"),
            ("0/0", "", "from 0"),
            ("3", "", "I/N"),
            ("auto", "SGE_TASK_ID=undefined LSB_JOBINDEX=0", "no task"),
            ("auto", "PBS_ARRAY_INDEX=1", "auto/N"),
            ("auto/4", "JOB_COMPLETION_INDEX=4", "shard 4 of 4"),
        ] {
            let error = parse(text, environment).unwrap_err();
            assert!(error.is::<auricle_stage::Usage>() && error.to_string().contains(expected), "{error}");
        }
    }
}
