//! The one form in which transcripts and lexicons are compared.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Signs that are read aloud, unlike punctuation.
const SPOKEN_SIGNS: &str = "&%$€£¥+=@#°";

/// Lower case, composed accents and plain apostrophes.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.to_lowercase().replace(['’', 'ʼ'], "'").nfc().collect()
    }
}

/// Whether a character stands for a sound.
pub fn is_spoken(character: char) -> bool {
    character.is_alphanumeric() || is_combining_mark(character) || SPOKEN_SIGNS.contains(character)
}

/// Whether a character can be part of a word.
pub fn is_in_word(character: char) -> bool {
    is_spoken(character) || character == '\''
}

/// The words between spaces and punctuation. They may start or end with an apostrophe.
pub fn split(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(|character| !is_in_word(character)).filter(|word| word.chars().any(is_spoken))
}
