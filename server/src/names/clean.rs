//! From whatever a player typed to a name that is safe to show.

use std::ops::RangeInclusive;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;
use unicode_segmentation::UnicodeSegmentation;

use super::properties::{
    is_emoji, is_ideograph, is_invisible, is_mark, is_nonspacing, is_pictograph, is_selector,
    is_skin_tone, may_join,
};

const FALLBACK: &str = "Player";
/// Input past this many code points is not looked at.
const READ_CHARS: usize = 4096;
/// UTS #39's limit on a run of nonspacing marks. More only spill over other rows.
const STACKED_MARKS: usize = 4;

const NON_JOINER: char = '\u{200c}';
const JOINER: char = '\u{200d}';
const MONGOLIAN_VOWEL_SEPARATOR: char = '\u{180e}';
const MONGOLIAN_LETTERS: RangeInclusive<char> = '\u{1820}'..='\u{18aa}';
const IDEOGRAPHIC_SPACE: char = '\u{3000}';
const BLACK_FLAG: char = '\u{1f3f4}';
const CANCEL_TAG: char = '\u{e007f}';
const VIRAMA: u8 = 9;

/// Trims, normalises, drops what cannot be seen, and cuts to `max_chars` code points.
pub(crate) fn clean(name: &str, max_chars: usize) -> String {
    let typed: Vec<char> = name.chars().take(READ_CHARS).collect();
    let mut kept: Vec<char> = Vec::with_capacity(typed.len());
    let mut rest = typed.as_slice();
    while let Some(&next) = rest.split_off_first() {
        let last = kept.last().copied().filter(|last| !last.is_whitespace());
        if next.is_whitespace() {
            // No space comes first, or after another.
            if last.is_some() {
                kept.push(if next == IDEOGRAPHIC_SPACE { next } else { ' ' });
            }
        } else if next == BLACK_FLAG {
            kept.push(next);
            let (tags, after) = rest.split_at(flag_tags(rest));
            kept.extend(tags);
            rest = after;
        } else if is_invisible(next) {
            if let Some(last) = last
                && shapes(last, next, rest.first().copied())
            {
                kept.push(next);
            }
        } else if !is_mark(next) || (last.is_some() && has_room_for_mark(&kept, next)) {
            kept.push(next);
        }
    }
    let normal: String = kept.into_iter().nfc().collect();
    let name = cut(&normal, max_chars, usize::MAX);
    if name.is_empty() {
        return cut(FALLBACK, max_chars, usize::MAX).to_owned();
    }
    name.to_owned()
}

/// The longest start of a name, in whole graphemes, that is within both limits.
pub(crate) fn cut(name: &str, max_chars: usize, max_bytes: usize) -> &str {
    let mut chars = 0;
    let mut bytes = 0;
    for grapheme in name.graphemes(true) {
        chars += grapheme.chars().count();
        if chars > max_chars || bytes + grapheme.len() > max_bytes {
            return name[..bytes]
                .trim_end_matches(|end: char| end.is_whitespace() || end == NON_JOINER);
        }
        bytes += grapheme.len();
    }
    name.trim_end()
}

/// A spacing mark takes room of its own, and always fits. An invisible character does not end a run.
fn has_room_for_mark(kept: &[char], mark: char) -> bool {
    let visible = kept.iter().copied().rev().filter(|&c| !is_invisible(c));
    let run = visible.take_while(|&c| is_nonspacing(c));
    !is_nonspacing(mark)
        || (run.clone().count() < STACKED_MARKS && run.clone().all(|earlier| earlier != mark))
}

/// Whether an invisible character changes how its neighbours look, as it does in Persian, in Indic
/// scripts and in emoji.
fn shapes(last: char, invisible: char, next: Option<char>) -> bool {
    let is_virama = |c| canonical_combining_class(c) == VIRAMA;
    match invisible {
        JOINER if next.is_some_and(is_pictograph) => {
            is_pictograph(last) || is_selector(last) || is_skin_tone(last)
        }
        JOINER | NON_JOINER => {
            is_virama(last)
                || next.is_some_and(|next| is_virama(next) || (may_join(last) && may_join(next)))
        }
        MONGOLIAN_VOWEL_SEPARATOR => {
            (MONGOLIAN_LETTERS.contains(&last) || is_selector(last))
                && next.is_some_and(|next| MONGOLIAN_LETTERS.contains(&next))
        }
        _ if !is_selector(invisible) => false,
        // A digit is an emoji only as a keycap.
        _ if last.is_ascii() => is_emoji(last) && next == Some('\u{20e3}'),
        _ => is_pictograph(last) || is_ideograph(last) || may_join(last),
    }
}

/// How many of the characters after a black flag spell a region, as in the flag of Wales.
fn flag_tags(rest: &[char]) -> usize {
    let tags = rest
        .iter()
        .take_while(|tag| ('\u{e0030}'..='\u{e007a}').contains(*tag))
        .count();
    if (3..=6).contains(&tags) && rest.get(tags) == Some(&CANCEL_TAG) {
        tags + 1
    } else {
        0
    }
}
