use std::collections::HashSet;
use std::sync::mpsc;

use muster_server::{Color, Event, Join, Side, TeamReason, TeamSet, TeamSetError, limits};

use crate::*;

fn capacities(small: u32, large: u32) -> impl FnOnce(&mut Settings) {
    move |settings| {
        settings.teams = TeamSet::new([
            Side::new("few").capacity(small),
            Side::new("many").capacity(large),
        ])
        .unwrap()
    }
}

#[test]
fn the_standard_pair_has_four_entries_and_two_play() {
    let pair = TeamSet::standard_pair();
    let entries: Vec<_> = pair
        .iter()
        .map(|team| (team.id.as_str(), pair.team_index(&team.id)))
        .collect();
    assert_eq!(
        entries,
        [("blue", 1), ("red", 2), ("unassigned", 0), ("spectator", 0)]
    );
}

#[test]
fn sides_without_a_colour_get_distinct_ones_and_never_white() {
    let blue = TeamSet::standard_pair()[0].color;
    let sides = (1..limits::SIDES)
        .map(|id| Side::new(&id.to_string()))
        .chain([Side::new("last").color(blue)]);
    let colors: HashSet<String> = TeamSet::new(sides)
        .unwrap()
        .iter()
        .map(|team| team.color.to_string())
        .collect();
    assert_eq!(colors.len(), limits::SIDES + 2);
    assert!(!colors.contains("#ffffff"));
}

#[test]
fn a_bad_set_is_an_error_when_it_is_built() {
    let green = |id| Side::new(id).color(Color(0, 255, 0));
    assert_eq!(TeamSet::new([]), Err(TeamSetError::NoPlayingSide));
    assert_eq!(
        TeamSet::new([Side::new("a"), Side::new("a")]),
        Err(TeamSetError::RepeatedId(team("a")))
    );
    assert_eq!(
        TeamSet::new([Side::new("spectator")]),
        Err(TeamSetError::RepeatedId(team("spectator")))
    );
    assert_eq!(
        TeamSet::new([green("a"), green("b")])
            .unwrap_err()
            .to_string(),
        r#"sides "a" and "b" are both #00ff00"#
    );
    assert!(TeamSet::new([Side::new("")]).is_err());
}

#[test]
fn only_those_who_play_against_each_other_are_enemies() {
    let game = seated(
        "ada:blue bob:blue cy:red fan:spectator fan2:spectator new:unassigned",
        defaults,
    );
    let relation = |a, b| {
        (
            game.roster().same_team(a, b),
            game.roster().are_enemies(a, b),
        )
    };
    assert_eq!(
        [
            relation("ada", "bob"),
            relation("ada", "cy"),
            relation("ada", "ada")
        ],
        [(true, false), (false, true), (true, false)]
    );
    assert_eq!(
        [
            relation("fan", "fan2"),
            relation("fan", "ada"),
            relation("new", "cy"),
            relation("nobody", "cy")
        ],
        [(false, false); 4]
    );

    let game = seated("ada bob fan:spectator", |settings| {
        settings.teams = TeamSet::free_for_all()
    });
    let enemies = |a, b| game.roster().are_enemies(a, b);
    assert_eq!(
        [
            enemies("ada", "bob"),
            enemies("ada", "ada"),
            enemies("ada", "fan")
        ],
        [true, false, false]
    );
}

#[test]
fn joiners_go_to_the_least_loaded_side_with_room() {
    assert_eq!(members(&seated("a b c", defaults), "blue"), ["a", "c"]);
    let game = seated("a b c d e", capacities(2, 8));
    assert_eq!(
        (members(&game, "few").len(), members(&game, "many").len()),
        (1, 4)
    );
    assert_eq!(
        members(&seated("a b c:few", capacities(1, 1)), "unassigned"),
        ["c"]
    );
    assert_eq!(
        members(
            &seated("a b:red", |settings| settings.policy.auto_assign = false),
            "unassigned"
        ),
        ["a"]
    );
    assert_eq!(
        authority(defaults)
            .join(Join::new("a").team("green"))
            .unwrap_err()
            .code(),
        "unknown_team"
    );
}

#[test]
fn a_party_stays_together_and_can_be_moved_together() {
    let mut game = seated("a", defaults);
    ["b", "c", "d"]
        .into_iter()
        .for_each(|key| game.join(Join::new(key).party("trio")).unwrap());
    assert_eq!(
        (members(&game, "blue"), members(&game, "red")),
        (vec!["a"], vec!["b", "c", "d"])
    );
    assert_eq!(game.force_party("trio", "blue"), Ok(3));
    assert_eq!(members(&game, "blue"), ["a", "b", "c", "d"]);
}

#[test]
fn each_change_of_side_says_why_and_a_leave_moves_nobody() {
    let mut game = authority(capacities(1, 2));
    game.join("ada").unwrap();
    game.join(Join::new("bob").team("unassigned")).unwrap();
    game.request_switch("bob", "many").unwrap();
    game.force_team("bob", "few").unwrap();
    game.swap_sides("few", "many").unwrap();
    game.unassign("bob").unwrap();
    game.remove("bob").unwrap();
    let line = |event| match event {
        Event::TeamChanged {
            key,
            from,
            to,
            reason,
        } => Some((format!("{key} {from} {to}"), reason)),
        _ => None,
    };
    let expected = [
        ("ada unassigned few", TeamReason::Assigned),
        ("bob unassigned many", TeamReason::Chosen),
        ("bob many few", TeamReason::Forced),
        ("ada few many", TeamReason::Swapped),
        ("bob few many", TeamReason::Swapped),
        ("bob many unassigned", TeamReason::Forced),
    ];
    assert_eq!(
        drain(&mut game)
            .into_iter()
            .filter_map(line)
            .collect::<Vec<_>>(),
        expected.map(|(text, why)| (text.to_owned(), why))
    );
}

#[test]
fn a_bound_match_is_told_everybody_so_far_and_then_each_assignment() {
    let mut game = seated("ada bob fan:spectator", defaults);
    let (sender, told) = mpsc::channel();
    game.bind_match(move |key: &Key, index| sender.send(format!("{key}={index}")).unwrap());
    game.force_team("ada", "red").unwrap();
    game.note_disconnected("ada").unwrap();
    game.join_spectators("bob").unwrap();
    game.remove("ada").unwrap();
    assert_eq!(
        told.try_iter().collect::<Vec<_>>(),
        ["ada=1", "bob=2", "ada=2", "bob=0", "ada=0"]
    );
}

#[test]
fn the_game_can_reach_the_match_that_it_bound() {
    struct Assignments(usize);
    impl muster_server::Match for Assignments {
        fn assign(&mut self, _: &Key, _: usize) {
            self.0 += 1;
        }
    }
    let mut game = seated("ada bob", defaults);
    game.bind_match(Assignments(0));
    assert_eq!(game.bound_match_mut::<Assignments>().unwrap().0, 2);
}

#[test]
fn a_set_that_is_built_from_its_own_sides_is_the_same_set() {
    let own = [
        Side::new("a").capacity(2).friendly_fire(true),
        Side::new("b").name("Bees"),
    ];
    for set in [
        TeamSet::standard_pair(),
        TeamSet::free_for_all(),
        TeamSet::new(own).unwrap(),
    ] {
        assert_eq!(TeamSet::new(set.sides()), Ok(set));
    }
}

#[test]
fn a_varied_free_for_all_still_has_no_allies() {
    let arena = TeamSet::free_for_all();
    let teams = TeamSet::new(arena.sides().map(|side| side.capacity(8))).unwrap();
    let game = seated("ada bob", |settings| settings.teams = teams);
    assert!(game.roster().are_enemies("ada", "bob"));
    assert!(!game.roster().are_allies("ada", "bob"));

    let mixed = TeamSet::new(arena.sides().chain([Side::new("zombies")]));
    assert_eq!(mixed, Err(muster_server::TeamSetError::MixedFreeForAll));
}
