use muster_server::{BalanceMove, Join, Pick, Round, Side, TeamSet, Victim};

use crate::*;

const SIX_AGAINST_TWO: &str = "a:blue b:blue c:blue d:blue e:blue f:blue x:red y:red";

fn movers(moves: &[BalanceMove]) -> Vec<&str> {
    moves.iter().map(|step| step.key.as_str()).collect()
}

fn add_bots(game: &mut Authority, side: &str, count: usize) {
    (0..count).for_each(|bot| {
        game.join(Join::new(format!("{side}-bot-{bot}")).bot().team(side))
            .unwrap()
    });
}

fn people(game: &Authority, side: &str) -> (usize, usize) {
    (
        game.roster()
            .members(side)
            .filter(|record| !record.bot)
            .count(),
        game.roster().member_count(side),
    )
}

#[test]
fn six_against_two_takes_two_moves_that_explain_themselves() {
    let mut game = seated(SIX_AGAINST_TWO, defaults);
    let report = game.rebalance();
    assert_eq!(movers(&report.moves), ["f", "e"]);
    assert_eq!(
        report.moves[0].explain(),
        "f (f) moved from blue to red, which were 4 apart: they were the newest who could move."
    );
    assert_eq!(members(&game, "red"), ["e", "f", "x", "y"]);
    assert_eq!(
        game.request_switch("f", "blue").unwrap_err().code(),
        "cooldown"
    );
}

#[test]
fn the_victim_rule_picks_and_a_seed_repeats_a_random_pick() {
    let picks = |victim, seed| {
        let mut game = seated(SIX_AGAINST_TWO, |settings| {
            (settings.policy.victim, settings.seed) = (victim, Some(seed))
        });
        game.set_score("c", -1).unwrap();
        movers(&game.rebalance().moves).concat()
    };
    assert_eq!(
        [picks(Victim::Oldest, 0), picks(Victim::LowestScore, 0)],
        ["ab", "cf"]
    );
    assert_eq!(
        [picks(Victim::Random, 1), picks(Victim::Random, 2)],
        ["be", "fb"]
    );
}

#[test]
fn it_prefers_bots_then_those_without_a_mate_then_those_not_moved_before() {
    let mut game = seated("old:blue again:red r1:red r2:red", defaults);
    game.configure(|settings| settings.policy.victim = Victim::Oldest)
        .unwrap();
    assert_eq!(movers(&game.rebalance().moves), ["again"]);
    game.configure(|settings| settings.policy.victim = Victim::Newest)
        .unwrap();
    ["r1", "r2"]
        .into_iter()
        .for_each(|key| game.remove(key).unwrap());
    add_bots(&mut game, "blue", 1);
    (0..5).for_each(|mate| {
        game.join(Join::new(format!("mate-{mate}")).party("five").team("blue"))
            .unwrap()
    });

    let moves = game.rebalance().moves;
    assert_eq!(movers(&moves), ["blue-bot-0", "old", "again", "mate-4"]);
    assert_eq!(
        moves.iter().map(|step| step.pick).collect::<Vec<_>>(),
        [
            Pick::Bot,
            Pick::NotMovedBefore,
            Pick::NoPartyMate,
            Pick::Victim(Victim::Newest)
        ]
    );
}

#[test]
fn when_a_pair_must_be_split_the_other_follows() {
    let mut game = authority(defaults);
    for (key, party) in [("a1", "a"), ("b1", "b"), ("b2", "b"), ("a2", "a")] {
        game.join(Join::new(key).party(party).team("blue")).unwrap();
    }
    assert_eq!(movers(&game.rebalance().moves), ["a2", "a1"]);
}

#[test]
fn it_moves_neither_the_living_nor_held_seats_and_says_so() {
    let mut game = seated(SIX_AGAINST_TWO, defaults);
    ["b", "c", "d", "e"]
        .into_iter()
        .for_each(|key| game.set_alive(key, true).unwrap());
    game.note_disconnected("f").unwrap();
    let report = game.rebalance();
    assert_eq!(movers(&report.moves), ["a"]);
    assert_eq!(
        report
            .blocked
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        ["Nobody could move from blue to red: 4 alive and 1 held."]
    );
    game.configure(|settings| settings.policy.move_alive = true)
        .unwrap();
    assert_eq!(movers(&game.rebalance().moves), ["e"]);
}

#[test]
fn it_runs_by_itself_when_a_round_ends() {
    for (autobalance, red) in [(true, 4), (false, 2)] {
        let mut game = seated(SIX_AGAINST_TWO, |settings| {
            settings.policy.autobalance = autobalance
        });
        game.set_round(Round::Live);
        assert_eq!(game.roster().member_count("red"), 2);
        assert_eq!(game.set_round(Round::Over).moves.len(), red - 2);
        assert_eq!(game.roster().member_count("red"), red);
    }
}

#[test]
fn eight_people_do_not_face_one_person_and_seven_bots() {
    let mut game = seated(
        "1:blue 2:blue 3:blue 4:blue 5:blue 6:blue 7:blue 8:blue 9:red",
        defaults,
    );
    add_bots(&mut game, "red", 7);
    assert_eq!(game.rebalance().moves.len(), 6);
    assert_eq!(
        [people(&game, "blue"), people(&game, "red")],
        [(5, 8), (4, 8)]
    );
}

#[test]
fn a_bot_is_not_sent_there_and_back() {
    let mut game = seated("1:blue 2:blue 3:blue 4:blue 5:blue 6:blue", defaults);
    add_bots(&mut game, "blue", 2);
    assert_eq!(game.rebalance().moves.len(), 4);
    assert_eq!(
        [people(&game, "blue"), people(&game, "red")],
        [(3, 4), (3, 4)]
    );

    let mut game = seated("1:blue 2:blue 3:blue 4:blue", defaults);
    ["blue", "red"]
        .into_iter()
        .for_each(|side| add_bots(&mut game, side, 2));
    assert_eq!(movers(&game.rebalance().moves), ["4", "3"]);
}

#[test]
fn a_scramble_deals_even_sides_by_score_and_keeps_parties() {
    let mut game = seated(SIX_AGAINST_TWO, defaults);
    "a b c d e f x y"
        .split(' ')
        .zip([80, 70, 60, 50, 40, 30, 20, 10])
        .for_each(|(key, score)| game.set_score(key, score).unwrap());
    game.scramble();
    let total = |game: &Authority, side| {
        game.roster()
            .members(side)
            .map(|record| record.score)
            .sum::<i64>()
    };
    assert_eq!(
        (
            members(&game, "blue").len(),
            total(&game, "blue"),
            total(&game, "red")
        ),
        (4, 180, 180)
    );

    ["a", "b", "y"]
        .into_iter()
        .for_each(|key| game.set_party(key, "trio").unwrap());
    game.scramble();
    assert_eq!(
        (members(&game, "blue"), members(&game, "red")),
        (vec!["a", "b", "x", "y"], vec!["c", "d", "e", "f"])
    );
}

#[test]
fn a_max_difference_of_zero_is_a_settings_error() {
    let error =
        Authority::new(settings(|settings| settings.policy.max_difference = 0)).unwrap_err();
    assert_eq!(error.name, "policy.max_difference");
}

#[test]
fn a_scramble_finds_room_for_parties_and_closes_the_gap() {
    let sides_after = |parties: &[usize], max_difference| {
        let mut game = authority(|settings| settings.policy.max_difference = max_difference);
        for (party, size) in parties.iter().enumerate() {
            (0..*size).for_each(|mate| {
                game.join(Join::new(format!("{party}-{mate}")).party(party.to_string()))
                    .unwrap()
            });
        }
        game.scramble();
        ["blue", "red"].map(|side| {
            game.roster()
                .members(side)
                .map(|record| &record.key[..1])
                .collect::<String>()
        })
    };
    assert_eq!(sides_after(&[3, 3, 2, 2, 2], 1), ["000111", "223344"]);
    assert_eq!(sides_after(&[3, 1], 2), ["000", "1"]);
    assert_eq!(sides_after(&[3, 1], 1).map(|side| side.len()), [2, 2]);

    let mut game = seated("8 7 6 5 4 0", defaults);
    [8, 7, 6, 5, 4]
        .into_iter()
        .for_each(|score| game.set_score(&score.to_string(), score).unwrap());
    game.scramble();
    assert_eq!(
        game.roster()
            .members("blue")
            .map(|record| record.score)
            .sum::<i64>(),
        15
    );
}

#[test]
fn with_capacities_a_move_says_how_full_the_sides_were() {
    let teams =
        TeamSet::new([Side::new("few").capacity(2), Side::new("many").capacity(8)]).unwrap();
    let mut game = seated("a:few b:few x:many y:many z:many", |settings| {
        settings.teams = teams
    });
    assert!(
        game.rebalance().moves[0]
            .explain()
            .contains("1 apart (2 of 2 against 3 of 8)")
    );
}
