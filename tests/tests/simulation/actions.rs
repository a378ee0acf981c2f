//! What the players, the game and the network do.

use std::io::ErrorKind;
use std::time::Duration;

use muster_client::State;
use muster_server::{
    Audience, Join, ObjectId, PlayerField, Pose, Quat, Refusal, Request, Role, Round, Settings,
    Value, Vec3,
};
use muster_tests::{ClientId, HostId};
use rand::RngExt;

use crate::Simulation;
use crate::settings::{faults, pick};

const KIT: PlayerField<[u32; 3]> = PlayerField::new("kit", Audience::Side).within_ms(100);

impl Simulation {
    /// Whether something that happens so often a second happens in this tick.
    fn happens(&mut self, per_second: f64) -> bool {
        self.rng
            .random_bool((per_second * self.game.tick_length().as_secs_f64()).min(1.0))
    }

    pub fn act(&mut self) {
        if self.happens(0.2) {
            let faults = faults(&mut self.rng);
            self.game.net().set_faults(faults);
        }
        for player in 0..self.players.len() {
            self.act_as(player);
        }
        let Some(host) = self.game.running_host().filter(|host| !host.is_stopped()) else {
            self.game.crash_host();
            if self.happens(0.7) {
                self.restart_host();
            }
            return;
        };
        if self.is_stopping || self.is_stalled() {
            return;
        }
        let tick_rate = host.authority().settings().tick_rate;
        while self.rng.random_bool(10.0 / f64::from(tick_rate)) {
            // Most of these are refused now and then, which is part of the test.
            let _ = self.act_as_game();
            self.check_host();
        }
        self.flood();
        self.trouble_host();
        if self.happens(0.02) {
            self.note_crash();
            self.game.crash_host();
        } else if self.happens(0.005) {
            self.note_crash();
            self.is_stopping = true;
            self.game.host().shut_down();
        }
    }

    pub fn is_stalled(&self) -> bool {
        self.game.net().now() < self.stalled_until
    }

    fn trouble_host(&mut self) {
        if self.happens(0.02) {
            let time = Duration::from_millis(self.rng.random_range(200..15_000));
            self.stalled_until = self.game.net().now() + time;
            self.game.stall_host(time);
            self.note_stall();
            self.count("host stall");
        } else if self.happens(0.05) {
            let error = pick(&mut self.rng, &[0, 0, 40, -40, 3600, 300_000, -300_000]);
            self.game.host_node().set_clock_error(error);
            self.count("clock step");
        } else if self.happens(0.05) {
            let fails = self.rng.random_bool(0.4);
            self.disk.set_full(fails);
            self.oracle.has_disk_failed |= fails;
            self.count("failing disk");
        } else if self.happens(0.2) {
            self.configure();
            self.check_host();
        }
    }

    /// Seats are only ever added, since taking some away evicts nobody and would pass for a fault.
    fn configure(&mut self) {
        let rng = &mut self.rng;
        let change = |settings: &mut Settings| match rng.random_range(0..8) {
            6 => settings.roster.queue = pick(rng, &[0, 2, 8]),
            7 => settings.roster.priority_seats += 1,
            0 | 1 => settings.net.timeout_sec = pick(rng, &[0.5, 2.0, 5.0, 10.0]),
            2 => settings.roster.spectator_seats += 1,
            3 => settings.roster.max_players += 1,
            4 => settings.policy.switch_cooldown_sec = pick(rng, &[0.0, 2.0]),
            _ => settings.spectate.dead_see_enemies ^= true,
        };
        self.game.authority().configure(change).unwrap();
        // The operator edits the settings file too.
        *self.game.machine(HostId::FIRST).settings_mut() = self.game.authority().settings().clone();
        self.count("configure");
    }

    pub fn restart_host(&mut self) {
        self.stalled_until = Duration::ZERO;
        self.game.start_host(false);
        self.is_stopping = false;
        self.check_restart();
        self.count("server restart");
    }

    fn some_team(&mut self) -> String {
        let teams: Vec<_> = self.teams.iter().map(|team| team.id.to_string()).collect();
        pick(&mut self.rng, &teams)
    }

    fn some_key(&mut self) -> String {
        let number = self.rng.random_range(0..self.players.len() + 3);
        self.players
            .get(number)
            .map_or_else(|| format!("bot-{number}"), |player| player.key.clone())
    }

    fn act_as(&mut self, player: usize) {
        let is_open = |client: &ClientId| {
            self.game
                .running(*client)
                .is_some_and(|client| !matches!(client.mirror().state(), State::Closed(_)))
        };
        if let Some(client) = self.players[player].client.filter(is_open) {
            self.act_connected(player, client);
        } else if self.game.running_host().is_some() && self.happens(0.6) {
            self.start(player);
        }
    }

    fn start(&mut self, player: usize) {
        let mut join = Join::new(&self.players[player].key)
            .name(pick(&mut self.rng, &["Ada", "ADA", "Grace", "葵"]));
        join.party = self.rng.random_bool(0.3).then(|| "duo".into());
        join.team = self.rng.random_bool(0.3).then(|| self.some_team());
        join.priority = self.rng.random_bool(0.1);
        join.role = pick(
            &mut self.rng,
            &[
                Role::Observer,
                Role::Coach,
                Role::Player,
                Role::Player,
                Role::Player,
                Role::Player,
            ],
        );
        if join.role == Role::Coach {
            join.team = Some(self.teams[0].id.to_string());
        }
        let may_pass =
            join.priority || join.role != Role::Player || join.team.as_deref() == Some("spectator");
        self.players[player]
            .wait
            .note_start(self.game.net().now(), may_pass);
        let ticket = self.game.host().ticket(join).unwrap();
        let with_ticket = self.rng.random_bool(0.7);
        let player = &mut self.players[player];
        player.replay = Default::default();
        player.may_drop = true;
        if let Some(client) = player.client {
            // Only while it is down, since a running client writes on a thread of its own.
            self.game.crash(client);
            self.game
                .resume_store(client)
                .set_full(self.rng.random_bool(0.1));
        }
        match player.client {
            None => player.client = Some(self.game.connect_with(|client| client.ticket(ticket))),
            // Without a ticket it may have nothing to connect with, and stays down.
            Some(client) => drop(self.game.restart_with(client, |client| {
                if with_ticket {
                    client.ticket(ticket)
                } else {
                    client
                }
            })),
        }
    }

    fn act_connected(&mut self, player: usize, client: ClientId) {
        let node = self.game.node(client).clone();
        let is_joining = !self.game[client].mirror().is_synced();
        if self.happens(0.05) {
            node.set_reach(self.rng.random(), self.rng.random());
        } else if self.happens(0.2) {
            node.heal();
            node.limit_reading(None);
        } else if self.happens(if is_joining { 2.0 } else { 0.1 }) {
            node.change_address().unwrap();
            self.count("address change");
        } else if self.happens(0.01) {
            node.break_sockets(ErrorKind::NotConnected);
        } else if self.happens(0.02) {
            node.limit_reading(Some(20_000));
        } else if self.happens(0.02) {
            self.game.stall(
                client,
                Duration::from_millis(self.rng.random_range(200..8000)),
            );
        } else if self.happens(0.03) {
            self.game.crash(client);
        } else if self.happens(0.01) {
            self.game[client].disconnect();
            self.players[player].may_drop = true;
        } else if self.happens(0.6) {
            let (team, key) = (self.some_team(), self.some_key());
            let (switch, watch, ask) = (
                Request::switch(&team).unwrap(),
                Request::watch(&key).unwrap(),
                Request::ask(&key).unwrap(),
            );
            let pause = Request::Pause(Duration::from_secs(3));
            let others = [
                switch,
                watch,
                ask,
                pause,
                Request::Spectate,
                Request::Play,
                Request::Play,
                Request::Next,
            ];
            let request = if self.rng.random_bool(0.02) {
                Request::Leave
            } else {
                pick(&mut self.rng, &others)
            };
            if let Ok(id) = self.game[client].mirror_mut().request(request) {
                self.players[player].replay.expect_answer(id);
            }
        }
    }

    fn act_as_game(&mut self) -> Result<(), Refusal> {
        let (key, team, rng) = (self.some_key(), self.some_team(), &mut self.rng);
        let game = self.game.authority();
        let is_capped = game
            .roster()
            .teams()
            .playing()
            .any(|side| side.capacity.is_some());
        let field = pick(rng, &["ping", "ammo", "plan"]);
        let audience = pick(
            rng,
            &[
                Audience::Everybody,
                Audience::Side,
                Audience::Side,
                Audience::Owner,
                Audience::Server,
            ],
        );
        let action = rng.random_range(0..200);
        if matches!(action, 46 | 194)
            && let Some(player) = self.players.iter_mut().find(|player| player.key == key)
        {
            player.wait.note_reservation();
        }
        match action {
            0..40 => game.set_alive(&key, rng.random_bool(0.6)),
            40..45 => game.stand_in(&key),
            45 => game.configure_side(&team, |rules| rules.open ^= true),
            46 => game
                .reserve_group(&[key], Some("duo"), None, Duration::from_secs(2))
                .map(drop),
            47 => game.ban_for(&key, "simulated", Duration::from_secs(1)),
            48 => {
                game.new_match();
                Ok(())
            }
            49..55 => game.add_score(&key, rng.random_range(-2..5)),
            55..65 => game.set_class(&key, pick(rng, &[Some("medic"), Some("scout"), None])),
            65..70 => game.set_name(&key, pick(rng, &["Ada", "Linus"])),
            70..90 => game.set_meta_for(&key, field, rng.random_range(0..4), audience),
            90..98 => game.set_meta_for(
                &key,
                field,
                Value::of(&(rng.random_range(0..4), "and", rng.random_range(0..400))).unwrap(),
                audience,
            ),
            98..104 => game.update(&key, KIT, |kit| kit[rng.random_range(0..3)] += 1),
            104..110 => game.set_side_meta_for(
                ["blue", "red"][rng.random_range(0..2)],
                field,
                Value::of(&[rng.random_range(0..4)]).unwrap(),
                audience,
            ),
            110..120 => game.remove_meta(&key, field),
            120..128 => game.set_match_meta_for(field, rng.random_range(0..4), audience),
            128..140 => game.set_pose(&key, Pose::new(Vec3::splat(rng.random()), Quat::IDENTITY)),
            140..146 => game.set_object_team(
                ObjectId(rng.random_range(0..3)),
                Some(team.as_str()).filter(|_| rng.random()),
            ),
            146..156 if key.starts_with("bot") => game.join(Join::new(key).bot()),
            // The override may pass a capacity, which the oracle would take for a fault.
            156..172
                if !is_capped
                    && game
                        .roster()
                        .team_of(&key)
                        .is_some_and(|team| team.id.is_playing()) =>
            {
                game.force_team(&key, &team)
            }
            172..174 => game.swap_sides("blue", "red"),
            number @ 174..192 => {
                match number {
                    ..184 => {
                        game.set_round(pick(rng, &[Round::None, Round::Live, Round::Over]))
                            .moves
                    }
                    184..190 => game.rebalance().moves,
                    _ => game.scramble(),
                };
                Ok(())
            }
            192 => game.kick(&key, "simulated"),
            193 => {
                let outcome = game.note_disconnected(&key);
                if let Some(player) = self.players.iter_mut().find(|player| player.key == key) {
                    player.may_drop = true;
                }
                outcome
            }
            194 => game.reserve(&key, Duration::from_secs(2)),
            195 if rng.random_bool(0.3) => game.ban(&key, "simulated"),
            196 if game.unban(&key) => Ok(()),
            197 => {
                self.flood_ticks = 40;
                Ok(())
            }
            _ => game.despawn(&key),
        }
    }

    fn flood(&mut self) {
        if let Some(left) = self.flood_ticks.checked_sub(1) {
            self.flood_ticks = left;
            let bulk = vec![left as u8; if left > 0 { 4000 } else { 0 }];
            self.game.authority().set_match_meta("bulk", bulk).unwrap();
        }
    }
}
