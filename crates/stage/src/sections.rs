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
        let known = || self.all.iter().flat_map(|all| all.split_whitespace()).chain([self.own]);
        let is_near = |known: &&str| {
            let has_slips = strsim::damerau_levenshtein(name, known) <= (known.len() + 1) / 3;
            has_slips || name.contains(known) || known.starts_with(name)
        };
        known().find(is_near).filter(|_| known().all(|known| known != name))
    }

    /// The names of all sections, if they are known and `name` is not among them.
    pub(crate) fn all_if_lacking(&self, name: &str) -> Option<&str> {
        self.all.as_deref().filter(|all| name != self.own && all.split_whitespace().all(|known| known != name))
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
        assert_eq!([sections.meant_by("denoiser"), sections.all_if_lacking("denoiser")], [None, Some(ALL)]);
    }
}
