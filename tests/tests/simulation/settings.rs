//! Settings and faults from a seed.

use std::time::Duration;

use muster_server::{ForceCamera, Policy, Settings, Side, TeamSet, Victim};
use muster_tests::Faults;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

pub fn pick<T: Clone>(rng: &mut Pcg64Mcg, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())].clone()
}

pub fn random(rng: &mut Pcg64Mcg) -> Settings {
    let capped = TeamSet::new([
        Side::new("a").capacity(2),
        Side::new("b").capacity(3),
        Side::new("c").capacity(5),
    ])
    .unwrap();
    let mut settings = Settings {
        tick_rate: pick(rng, &[20, 30, 60]),
        seed: Some(rng.random()),
        teams: pick(
            rng,
            &[
                TeamSet::standard_pair(),
                TeamSet::standard_pair(),
                TeamSet::free_for_all(),
                capped,
            ],
        ),
        policy: pick(
            rng,
            &[Policy::default(), Policy::casual(), Policy::competitive()],
        ),
        ..Settings::default()
    };
    settings.net.timeout_sec = pick(rng, &[2.0, 5.0, 10.0]);
    settings.roster.max_players = rng.random_range(3..=12);
    settings.roster.queue = pick(rng, &[0, 8]);
    settings.roster.spectator_seats = rng.random_range(0..=2);
    settings.roster.reconnect_window_sec = pick(rng, &[0.0, 3.0, 8.0, 20.0, 60.0]);
    settings.roster.held_seats_count = rng.random_bool(0.8);
    settings.policy.switch_cooldown_sec = pick(rng, &[0.0, 2.0]);
    settings.policy.move_alive = rng.random();
    settings.policy.victim = pick(
        rng,
        &[
            Victim::Newest,
            Victim::Oldest,
            Victim::LowestScore,
            Victim::Random,
        ],
    );
    settings.spectate.force_camera = pick(
        rng,
        &[
            ForceCamera::Any,
            ForceCamera::Any,
            ForceCamera::OwnSide,
            ForceCamera::Nobody,
        ],
    );
    settings.spectate.dead_see_enemies = rng.random();
    settings
}

pub fn faults(rng: &mut Pcg64Mcg) -> Faults {
    Faults {
        loss: pick(rng, &[0.0, 0.02, 0.1, 0.3]),
        bursts: pick(rng, &[0.0, 0.0, 0.01]),
        duplication: pick(rng, &[0.0, 0.2]),
        delay: Duration::from_millis(pick(rng, &[0, 20, 100])),
        jitter: Duration::from_millis(pick(rng, &[0, 30, 500])),
    }
}
