use muster_server::Join;

use crate::*;

fn seat_names(names: &[&str], change: impl FnOnce(&mut Settings)) -> Vec<String> {
    let mut game = authority(change);
    names
        .iter()
        .enumerate()
        .for_each(|(key, name)| game.join(Join::new(key.to_string()).name(*name)).unwrap());
    game.roster()
        .iter()
        .map(|record| record.name.clone())
        .collect()
}

fn cleaned(name: &str) -> String {
    seat_names(&[name], defaults).remove(0)
}

#[test]
fn ordinary_names_pass_unchanged() {
    let names = [
        "山田\u{3000}太郎",
        "ﾔﾏﾀﾞ",
        "葛\u{e0100}城",
        "مُحَمَّد علي",
        "علی\u{200c}رضا",
        "ශ්\u{200d}රී",
        "น้ำผึ้ง",
        "Nguyễn Văn",
        "👩\u{200d}👩\u{200d}👧 fam",
        "👩🏽\u{200d}🚀",
        "🏳\u{fe0f}\u{200d}🌈❤\u{fe0f}",
        "1\u{fe0f}\u{20e3}🇳🇿",
        "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
    ];
    names
        .into_iter()
        .for_each(|name| assert_eq!(cleaned(name), name));
}

#[test]
fn what_cannot_be_seen_is_dropped() {
    for (typed, shown) in [
        ("  Ada \t\n Lovelace ", "Ada Lovelace"),
        ("Zoe\u{308}", "Zoë"),
        ("\u{1b}[31mAda\u{9b}", "[31mAda"),
        ("\u{202e}Ada\u{2066}\u{200f}", "Ada"),
        (
            "A\u{200b}d\u{200d}a\u{200c}\u{feff}\u{fe0f}\u{e0041}",
            "Ada",
        ),
        ("\u{3164}\u{2800}\u{115f} \u{301}", "Player"),
        ("", "Player"),
        (
            "x\u{316}\u{316}\u{317}\u{318}\u{319}\u{31c}",
            "x\u{316}\u{317}\u{318}\u{319}",
        ),
    ] {
        assert_eq!(cleaned(typed), shown, "{typed:?}");
    }
}

#[test]
fn a_long_name_is_cut_between_graphemes() {
    assert_eq!(cleaned(&"é".repeat(100_000)), "é".repeat(32));
    assert_eq!(
        cleaned(&format!("{} 👩\u{200d}👩\u{200d}👧", "a".repeat(28))),
        "a".repeat(28)
    );
}

#[test]
fn a_name_that_looks_like_a_seated_one_gets_a_number() {
    let names = seat_names(
        &[
            "Ada",
            "ADA",
            "\u{410}d\u{430}",
            "Ａｄａ",
            "Ada (5)",
            "ada",
            "Bill",
            "BiII",
            "Ali",
            "All",
        ],
        defaults,
    );
    assert_eq!(
        names,
        [
            "Ada",
            "ADA (2)",
            "\u{410}d\u{430} (3)",
            "Ａｄａ (4)",
            "Ada (5)",
            "ada (6)",
            "Bill",
            "BiII (2)",
            "Ali",
            "All"
        ]
    );
    assert_eq!(
        seat_names(&["Ada", "Ada"], |settings| settings.roster.unique_names =
            false),
        ["Ada", "Ada"]
    );
}

#[test]
fn the_number_stays_within_the_limit() {
    assert_eq!(
        seat_names(&["Lovelace", "Lovelace"], |settings| settings
            .roster
            .max_name_length =
            8),
        ["Lovelace", "Love (2)"]
    );
}

#[test]
fn renaming_frees_the_old_name_and_never_clashes_with_oneself() {
    let mut game = seated("a b c", defaults);
    ["a", "b", "c"]
        .into_iter()
        .for_each(|key| game.set_name(key, "Ada").unwrap());
    game.set_name("a", "ADA").unwrap();
    game.set_name("b", "Bob").unwrap();
    game.join(Join::new("d").name("Ada")).unwrap();
    let names: Vec<_> = game
        .roster()
        .iter()
        .map(|record| record.name.as_str())
        .collect();
    assert_eq!(names, ["ADA", "Bob", "Ada (3)", "Ada (2)"]);
}

#[test]
fn asking_again_for_a_name_that_was_numbered_changes_nothing() {
    let mut game = seated("a b c", defaults);
    ["a", "b", "c"]
        .into_iter()
        .for_each(|key| game.set_name(key, "Ada").unwrap());
    drain(&mut game);
    game.set_name("c", "Ada").unwrap();
    assert_eq!(drain(&mut game), []);
}
