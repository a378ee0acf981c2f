//! The Unicode properties that decide what a name keeps.
//!
//! ICU has them all, at the price of twenty crates. The tests hold these against it. Those that only
//! let a name keep a joiner or a selector take in a few more characters than ICU does.

use unicode_properties::{
    GeneralCategory, GeneralCategoryGroup, UnicodeEmoji, UnicodeGeneralCategory,
};
use unicode_script::{Script, UnicodeScript};

pub(super) fn is_mark(c: char) -> bool {
    !c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Mark
}

pub(super) fn is_nonspacing(c: char) -> bool {
    matches!(
        c.general_category(),
        GeneralCategory::NonspacingMark | GeneralCategory::EnclosingMark
    )
}

pub(super) fn is_invisible(c: char) -> bool {
    if c.is_ascii() {
        return c.is_control();
    }
    match c {
        // The braille blank, the object replacement character and the null notehead are symbols on paper only.
        '\u{2800}' | '\u{fffc}' | '\u{1d159}' => true,
        // The default ignorables that are no format characters or selectors.
        '\u{34f}'
        | '\u{115f}'
        | '\u{1160}'
        | '\u{17b4}'
        | '\u{17b5}'
        | '\u{2065}'
        | '\u{3164}'
        | '\u{ffa0}'
        | '\u{fff0}'..='\u{fff8}'
        | '\u{e0000}'..='\u{e0fff}' => true,
        _ => {
            is_selector(c)
                || matches!(
                    c.general_category(),
                    GeneralCategory::Control | GeneralCategory::Format
                )
        }
    }
}

pub(super) fn is_selector(c: char) -> bool {
    matches!(c, '\u{180b}'..='\u{180d}' | '\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Digits, `#` and `*` too.
pub(super) fn is_emoji(c: char) -> bool {
    c.is_emoji_char()
}

pub(super) fn is_skin_tone(c: char) -> bool {
    ('\u{1f3fb}'..='\u{1f3ff}').contains(&c)
}

/// An emoji that stands by itself, or a code point that is kept for a future one.
pub(super) fn is_pictograph(c: char) -> bool {
    let is_part =
        c.is_ascii() || is_skin_tone(c) || unicode_properties::emoji::is_regional_indicator(c);
    let is_reserved = ('\u{1f000}'..='\u{1fffd}').contains(&c)
        && c.general_category() == GeneralCategory::Unassigned;
    (is_emoji(c) && !is_part) || is_reserved
}

pub(super) fn is_ideograph(c: char) -> bool {
    // The closing mark is shared with kana.
    c == '〆'
        || matches!(
            c.script(),
            Script::Han
                | Script::Tangut
                | Script::Nushu
                | Script::Khitan_Small_Script
                | Script::Jurchen
                | Script::Seal
        )
}

/// A letter of a script whose letters join, or a mark that they join across.
pub(super) fn may_join(c: char) -> bool {
    const CURSIVE: [Script; 13] = [
        Script::Adlam,
        Script::Arabic,
        Script::Chorasmian,
        Script::Hanifi_Rohingya,
        Script::Mandaic,
        Script::Manichaean,
        Script::Mongolian,
        Script::Nko,
        Script::Old_Uyghur,
        Script::Phags_Pa,
        Script::Psalter_Pahlavi,
        Script::Sogdian,
        Script::Syriac,
    ];
    const TATWEEL: char = '\u{640}';
    let is_digit = c.general_category() == GeneralCategory::DecimalNumber;
    let is_cursive = CURSIVE.contains(&c.script()) && !is_digit;
    !is_invisible(c) && (is_nonspacing(c) || c == TATWEEL || is_cursive)
}

#[cfg(test)]
mod tests {
    use icu_properties::props::{self, BinaryProperty, JoiningType};
    use icu_properties::{CodePointMapData, CodePointSetData};

    use super::*;

    fn has<P: BinaryProperty>(c: char) -> bool {
        CodePointSetData::new::<P>().contains(c)
    }

    /// The code points for which ICU's answer is yes and ours is no.
    fn missed(icus: impl Fn(char) -> bool, ours: impl Fn(char) -> bool) -> String {
        ('\0'..=char::MAX)
            .filter(|&c| icus(c) && !ours(c))
            .collect()
    }

    #[test]
    fn marks_emoji_selectors_and_skin_tones_are_exactly_icus() {
        for c in '\0'..=char::MAX {
            let category = CodePointMapData::<props::GeneralCategory>::new().get(c);
            assert_eq!(
                is_mark(c),
                props::GeneralCategoryGroup::Mark.contains(category),
                "{c:?}"
            );
            assert_eq!(
                is_nonspacing(c),
                is_mark(c) && category != props::GeneralCategory::SpacingMark,
                "{c:?}"
            );
            assert_eq!(is_emoji(c), has::<props::Emoji>(c), "{c:?}");
            assert_eq!(is_selector(c), has::<props::VariationSelector>(c), "{c:?}");
            assert_eq!(is_skin_tone(c), has::<props::EmojiModifier>(c), "{c:?}");
        }
    }

    #[test]
    fn every_default_ignorable_is_invisible() {
        assert_eq!(
            missed(has::<props::DefaultIgnorableCodePoint>, is_invisible),
            ""
        );
    }

    #[test]
    fn nothing_loses_a_joiner_or_selector_that_shapes_it() {
        let joins = |c| {
            CodePointMapData::<JoiningType>::new().get(c) != JoiningType::NonJoining
                && !is_invisible(c)
        };
        assert_eq!(missed(joins, may_join), "");
        assert_eq!(
            missed(has::<props::ExtendedPictographic>, is_pictograph),
            ""
        );
        assert_eq!(missed(has::<props::Ideographic>, is_ideograph), "");
    }
}
