//! The workloads.

use clap::ValueEnum;

use crate::contenders::Contender;
use crate::figures::Figures;
use crate::game::Game;
use crate::playing::{Match, Play};
use crate::relay::Conditions;
use crate::{entering, roaming};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Workload {
    /// 64 players, and nothing happens for 20 s.
    #[value(name = "idle-64")]
    Idle64,
    /// 64 players ping, die, score and respawn for 20 s.
    #[value(name = "match-64")]
    Match64,
    /// 1000 players do so for 5 s.
    #[value(name = "match-1000")]
    Match1000,
    /// match-64, where a ping may wait 250 ms.
    #[value(name = "calm-64")]
    Calm64,
    /// match-64, where each respawn changes one member of a struct for the side.
    #[value(name = "typed-64")]
    Typed64,
    /// match-64, while the game sends each client 200 bytes a tick and gets 20 back.
    #[value(name = "game-64")]
    Game64,
    /// match-64 with 2 ticks of delay and 10% loss each way.
    #[value(name = "lossy-64")]
    Lossy64,
    /// match-64 over a round trip of 100 ms, in which one client's address changes.
    #[value(name = "roam-64")]
    Roam64,
    /// One client joins 10 players, over a round trip of 100 ms.
    #[value(name = "enter-10")]
    Enter10,
    /// The same with 64.
    #[value(name = "enter-64")]
    Enter64,
    /// The same with 1000.
    #[value(name = "enter-1000")]
    Enter1000,
}

impl Workload {
    /// The peers have no private fields here, and the stock transport loses a client that roams.
    pub fn suits(self, contender: Contender) -> bool {
        match self {
            Self::Typed64 => !contender.is_peer(),
            Self::Roam64 => contender == Contender::Muster,
            _ => true,
        }
    }

    pub fn run(self, contender: Contender, seed: u64) -> Figures {
        let usual = Match {
            contender,
            seed,
            players: 64,
            seconds: 20,
            play: Play::Usual,
            game: Game::Silent,
            faults: None,
        };
        let lossy = Conditions {
            delay_ticks: 2,
            loss: 0.1,
        };
        match self {
            Self::Idle64 => Match {
                play: Play::Idle,
                ..usual
            }
            .play(),
            Self::Match64 => usual.play(),
            Self::Match1000 => Match {
                players: 1000,
                seconds: 5,
                ..usual
            }
            .play(),
            Self::Calm64 => Match {
                play: Play::Calm,
                ..usual
            }
            .play(),
            Self::Typed64 => usual.play_with_loadouts(),
            Self::Game64 => Match {
                game: Game::Streaming,
                ..usual
            }
            .play_against_idle(),
            Self::Lossy64 => Match {
                faults: Some(lossy),
                ..usual
            }
            .play(),
            Self::Roam64 => roaming::run(Match {
                faults: Some(Conditions::FAR),
                ..usual
            }),
            Self::Enter10 => entering::run(contender, 10, seed),
            Self::Enter64 => entering::run(contender, 64, seed),
            Self::Enter1000 => entering::run(contender, 1000, seed),
        }
    }
}
