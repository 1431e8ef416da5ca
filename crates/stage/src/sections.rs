//! Telling a misspelt section of a recipe from another stage's. A stage knows only its own name.

/// Names every section that a recipe may have. Whatever runs several stages sets it, as Make does.
const ALL_SECTIONS: &str = "AURICLE_SECTIONS";

/// What one stage knows of the sections.
pub(crate) struct Sections<'a> {
    own: &'a str,
    all: Option<String>,
}

impl<'a> Sections<'a> {
    pub(crate) fn new(own: &'a str) -> Self {
        Self { own, all: std::env::var(ALL_SECTIONS).ok() }
    }

    /// The section that `name`, in lower case, stands for by mistake.
    pub(crate) fn meant_by(&self, name: &str) -> Option<&str> {
        let Some(all) = &self.all else {
            let has_slips = strsim::damerau_levenshtein(name, self.own) <= (self.own.len() + 1) / 3;
            let is_near = has_slips || name.contains(self.own) || self.own.starts_with(name);
            return (is_near && name != self.own).then_some(self.own);
        };
        let is_known = name == self.own || all.split_whitespace().any(|known| known == name);
        let nearest = all.split_whitespace().min_by_key(|known| strsim::damerau_levenshtein(name, known));
        nearest.filter(|_| !is_known)
    }

    /// Whether a section that is nobody's would be refused, however unlike this stage's name it is.
    pub(crate) fn are_all_known(&self) -> bool {
        self.all.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: &str = "featurize gan vad recognizer synthesizer critic actor mimic evaluate";

    #[test]
    fn a_stage_refuses_what_is_nearly_its_name_and_no_other_stages() {
        let meant = |own, name| Sections { own, all: None }.meant_by(name).map(str::to_owned);
        for (own, name) in [("gan", "gna"), ("gan", "train-gan"), ("featurize", "features"), ("evaluate", "eval")] {
            assert_eq!(meant(own, name).as_deref(), Some(own));
        }
        assert!(ALL.split(' ').all(|own| ALL.split(' ').all(|other| meant(own, other).is_none())));
    }

    #[test]
    fn given_all_names_any_stage_refuses_any_other() {
        let sections = Sections { own: "featurize", all: Some(ALL.into()) };
        assert_eq!(["vad", "recogniser"].map(|name| sections.meant_by(name)), [None, Some("recognizer")]);
        assert!(sections.meant_by("denoiser").is_some());
    }
}
