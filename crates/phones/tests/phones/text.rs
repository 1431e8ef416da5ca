use auricle_phones::{Alphabet, Coverage, Lexicon, Speller, Token, UnknownWords};
use proptest::prelude::*;

/// What a recogniser's directory keeps.
const STORED: &str = ";;; Auricle lexicon, format_version 1\ncafé\tK AE F EY\nread\tR EH D\n";

fn speller() -> Speller {
    let text = "a AH\na.m. EY EH M\n'em AH M\nit's IH T S\nnoise N OY Z\nno N OW\nx-ray EH K S R EY\n[laugh] SPN\n";
    Speller::Phones(Lexicon::parse(text).unwrap())
}

fn spelt(speller: &Speller, text: &str) -> String {
    let symbols = speller.spell(text).symbols;
    symbols.iter().map(|symbol| symbol.as_deref().unwrap_or("?")).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_form_of_a_lexicon_reads_the_same() {
    let dir = tempfile::tempdir().unwrap();
    for text in [
        STORED,
        ";;; CMUdict\nREAD  R EH1 D\nREAD(1)  R IY1 D\n\nCAFE\u{301}  K AE0 F EY1 # French",
        "read 0.4 R IY D\r\nread 1 R EH D\r\ncafé 1 K AE F EY\r\n",
        "read\t0.99\t0.1\t1.0\t1.0\tR EH D\ncafé\tK AE F EY\n",
        "Word,Phones\nread,R EH D\n\"café\",\"K AE F EY\"\n",
        "sep=;\nWORD;PRONUNCIATION\nread;R;EH;D;\ncafé;K;AE;F;EY\n",
        "\"read\"\t\"R EH D\"\n\"café\"\t\"K AE F EY\"\n",
        "My lexicon,,\n,,\nPhones,Word,Note\nR EH D,read,past tense\nK AE F EY,café,\n,,\n",
        "\tword\tprob\tphones\n\tread\t0.2\tR IY D\n\tread\t1\tR EH D\n\tcafé\t1\tK AE F EY\n",
        "read , R EH D\ncafé , K AE F EY\n",
        "read | R EH D\ncafé|K AE F EY\n",
    ] {
        let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            std::fs::write(dir.path().join("lexicon"), bytes).unwrap();
            assert_eq!(
                Lexicon::read(&dir.path().join("lexicon")).unwrap().without_stress().to_text(),
                STORED,
                "{text}"
            );
        }
    }
}

#[test]
fn digits_as_phones_and_commas_in_words_are_kept() {
    let lexicon = Lexicon::parse("eux 2\noeuf 9 f\n1,000 m i l\nma m a3\n").unwrap().without_stress();
    assert!(lexicon.to_text().ends_with("\n1,000\tm i l\neux\t2\nma\tm a3\noeuf\t9 f\n"));
}

#[test]
fn a_broken_lexicon_names_its_line() {
    let fault = |text| format!("{:#}", Lexicon::parse(text).unwrap_err());
    assert!(fault("a AH\n\nb\n").starts_with("line 3 has the word \"b\" and no phones"));
    assert!(fault("a,AH\nb,\n").starts_with("line 2 has the word \"b\" and no phones"));
    assert!(fault("a,AH\nb,B IY\nc,S IY\nd D IY\n").starts_with("line 4: it has no ','"));
    assert!(fault("a,AH\n,B IY\nc,S IY\n").starts_with("line 2: it has no word"));
    assert!(fault("a\tAH\nb\tB IY\tchecked\n").starts_with("line 2: it has more columns"));
    assert!(fault("a AH\0\n").starts_with("line 1: it has a control character"));
    assert!(fault("AH\ta\nB IY\tb\nS IY\tc\n").starts_with("its phones seem to come before its words"));
    assert_eq!(fault("\n;;; nothing\n"), "it has no words");
    assert!(fault(";;; Auricle lexicon, format_version 2\n").contains("has format version 2"));
}

#[test]
fn case_and_punctuation_make_no_difference() {
    assert_eq!(
        spelt(&speller(), "“No,” -- It’s 'a' X-ray... a.m., 'em no—a"),
        "N OW IH T S AH EH K S R EY EY EH M AH M N OW AH"
    );
    assert_eq!(spelt(&speller(), "[laugh] a [noise] no & 42 a-b"), "SPN AH ? N OW ? AH ?");
    assert_eq!(spelt(&Speller::Characters, "Да, L’e\u{301}te\u{301} !"), "д а | l ' é t é");
}

#[test]
fn unknown_words_are_counted_with_what_they_cost() {
    for (rule, lost) in [(UnknownWords::Wildcard, 1), (UnknownWords::Skip, 2)] {
        let mut coverage = Coverage::new(rule);
        ["no noise", "no, Zork, no", "zork blip a"].iter().for_each(|text| coverage.add(&speller().spell(text)));
        let expected = format!(
            "3 of 8 words (2 different ones) are not in the lexicon. They are in 2 of 3 utterances, and cost {lost} of \
             them. The commonest: zork (2), blip (1)"
        );
        assert_eq!(coverage.to_string(), expected);
    }
}

#[test]
fn the_first_symbol_is_not_the_blank_and_strangers_are_wildcards() {
    let alphabet: Alphabet = ["b", "a"].into_iter().collect();
    assert_eq!(
        alphabet.tokens(&Speller::Characters.spell("axyb")),
        [Token::Label(1), Token::Wildcard, Token::Label(2)]
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_parses_or_fails_and_what_is_stored_reads_back(text in "([abÉİ1.,;|#\"'()\t ]{0,6}[\t ,][ab1. \"#]{0,6}\n){0,4}") {
        if let Ok(lexicon) = Lexicon::parse(&text) {
            prop_assert_eq!(&Lexicon::parse(&lexicon.to_text()).unwrap(), &lexicon);
            let spelling = Speller::Phones(lexicon).spell(&text);
            prop_assert!(spelling.unknown.len() <= spelling.words);
        }
    }
}
