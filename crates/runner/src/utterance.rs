//! The unit of work.

/// What a model is put over.
pub trait Utterance: Sync {
    /// For messages.
    fn id(&self) -> &str;
    /// A fingerprint of all that its results depend on, if that can be known ahead.
    fn content(&self) -> Option<String>;
}
