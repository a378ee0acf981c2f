use muster_server::{ForceCamera, Round, TeamSet, WatchRefusal};

use crate::*;

const VIEWERS: [&str; 6] = [
    "spectator",
    "dead-blue",
    "dead-red",
    "blue",
    "unassigned",
    "held",
];
const TARGETS: [&str; 7] = [
    "blue",
    "red",
    "dead-blue",
    "dead-red",
    "spectator",
    "unassigned",
    "held",
];

/// The first line that matches is the answer, and `*` matches anything. The four flags are
/// `spectators_see_everybody`, `dead_see_enemies`, `open_after_round` and `fall_back_when_team_gone`,
/// and `gone` says that blue has nobody alive.
const EXPECTED: &str = "
    viewer      target      camera    round  see  enemies  open  fall  gone  answer
    unassigned  *           *         *      *    *        *     *     *     NotAViewer
    held        *           *         *      *    *        *     *     *     NotAViewer
    blue        *           *         *      *    *        *     *     no    NotAViewer
    *           dead-blue   *         *      *    *        *     *     *     NotATarget
    *           dead-red    *         *      *    *        *     *     *     NotATarget
    *           spectator   *         *      *    *        *     *     *     NotATarget
    *           unassigned  *           *      *    *        *     *     *     NotATarget
    *           held        *         *      *    *        *     *     *     NotATarget
    *           blue        *         *      *    *        *     *     yes   NotATarget
    *           *           Nobody    *      *    *        *     *     *     CameraOff
    spectator   *           *         *      yes  *        *     *     *     ok
    spectator   *           *         Over   no   *        yes   *     *     ok
    spectator   *           *         *      no   *        *     *     *     HiddenFromSpectators
    dead-blue   blue        *         *      *    *        *     *     *     ok
    dead-red    red         *         *      *    *        *     *     *     ok
    *           *           OwnSide   *      *    *        *     *     *     OwnSideOnly
    *           *           Any       *      *    yes      *     *     *     ok
    *           *           Any       Over   *    no       yes   *     *     ok
    dead-blue   red         Any       *      *    no       *     yes   yes   ok
    blue        red         Any       *      *    no       *     yes   yes   ok
    *           *           Any       *      *    no       *     *     *     Enemy";

fn expected(case: &[String]) -> &'static str {
    let rules = EXPECTED
        .lines()
        .skip(2)
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    let mut matching = rules.filter(|rule| {
        case.iter()
            .zip(rule)
            .all(|(is, wanted)| *wanted == "*" || is == wanted)
    });
    matching.next().unwrap()[case.len()]
}

#[test]
fn every_combination_has_the_answer_in_the_table() {
    let cameras = [ForceCamera::Any, ForceCamera::OwnSide, ForceCamera::Nobody];
    let mut cases = 0;
    for (camera, round) in cameras
        .into_iter()
        .flat_map(|camera| [Round::None, Round::Live, Round::Over].map(|round| (camera, round)))
    {
        for bits in 0..32 {
            let flags @ [see, enemies, open, fall, gone] =
                [1, 2, 4, 8, 16].map(|bit| bits & bit != 0);
            let players = "blue:blue red:red dead-blue:blue dead-red:red held:blue spectator:spectator unassigned:unassigned";
            let mut game = seated(players, |settings| {
                let rules = &mut settings.spectate;
                (
                    rules.force_camera,
                    rules.spectators_see_everybody,
                    rules.dead_see_enemies,
                ) = (camera, see, enemies);
                (
                    rules.open_after_round,
                    rules.fall_back_when_team_gone,
                    settings.policy.autobalance,
                ) = (open, fall, false);
            });
            [("blue", !gone), ("red", true), ("unassigned", true)]
                .into_iter()
                .for_each(|(key, alive)| game.set_alive(key, alive).unwrap());
            game.note_disconnected("held").unwrap();
            game.set_round(round);

            for (viewer, target) in VIEWERS
                .into_iter()
                .flat_map(|viewer| TARGETS.map(|target| (viewer, target)))
            {
                let situation = [
                    viewer.into(),
                    target.into(),
                    format!("{camera:?}"),
                    format!("{round:?}"),
                ];
                let case: Vec<String> = situation
                    .into_iter()
                    .chain(flags.map(|flag| if flag { "yes" } else { "no" }.into()))
                    .collect();
                let answer = game
                    .may_watch(viewer, target)
                    .map_or_else(|refusal| format!("{refusal:?}"), |()| "ok".into());
                assert_eq!(answer, expected(&case), "{case:?}");
                assert_eq!(
                    game.watchable(viewer).any(|key| *key == target),
                    answer == "ok"
                );
                assert_eq!(
                    game.target_of(viewer).is_some(),
                    game.watchable(viewer).next().is_some()
                );
                cases += 1;
            }
        }
    }
    assert_eq!(cases, 12_096);
}

#[test]
fn in_a_free_for_all_the_dead_may_watch_anybody() {
    let mut game = seated("ada bob", |settings| {
        (settings.teams, settings.spectate.force_camera) =
            (TeamSet::free_for_all(), ForceCamera::OwnSide)
    });
    game.set_alive("bob", true).unwrap();
    assert_eq!(
        [game.may_watch("ada", "bob"), game.may_watch("ada", "cy")],
        [Ok(()), Err(WatchRefusal::UnknownPlayer)]
    );
}
