//! What each command does.

use muster_console::{self as console, Failure, Reply};
use muster_server::{
    Authority, BalanceMove, Departed, Gate, Host, Join, ObjectId, Patch, Pose, Quat, Rebalance,
    Refusal, RequestId, Subject, Tick,
};
use serde_json::{Value as Json, json};

use super::meta::{self, Owner};
use super::{Combatant, Command, Fields, PendingReply, SettingValue, Who, names};
use crate::config::{self, Config};

pub struct Context {
    pub host: Host,
    pub config: Config,
    pub is_quitting: bool,
}

impl Context {
    pub fn obey(&mut self, command: Command, is_json: bool) -> PendingReply {
        self.try_to_obey(command, is_json)
            .unwrap_or_else(|failure| PendingReply::Ready(Err(failure)))
    }

    pub fn quit(&mut self, why: &str) {
        if !std::mem::replace(&mut self.is_quitting, true) {
            tracing::info!("stopping: {why}");
            self.host.shut_down();
        }
    }

    fn try_to_obey(
        &mut self,
        mut command: Command,
        is_json: bool,
    ) -> Result<PendingReply, Failure> {
        let who_was_meant = if is_json {
            json!({})
        } else {
            names::resolve(&mut command, self.host.authority())?
        };
        if command.cannot_fail() && self.host.authority().is_frozen() {
            return Err(Refusal::Frozen.into());
        }
        let must_save = command.must_survive_a_crash();
        let reply = match command {
            Command::Export { file } => return Ok(PendingReply::export(&mut self.host, file)),
            Command::Redirect { addr } => {
                self.host.redirect(addr.trim())?;
                return Ok(PendingReply::Redirect);
            }
            Command::Status if is_json => return Ok(PendingReply::Line(self.status_line())),
            Command::Status => self.status_as_text(),
            command => console::merged(self.run(command)?, who_was_meant),
        };
        Ok(if must_save {
            PendingReply::Save(self.host.request_save(), reply)
        } else {
            PendingReply::Ready(Ok(reply))
        })
    }

    fn run(&mut self, command: Command) -> Reply {
        let game = self.host.authority_mut();
        match command {
            Command::Ticket(who) => {
                return Ok(json!({ "ticket": self.host.ticket(who)?.to_base64() }));
            }
            Command::Join {
                key,
                name,
                party,
                team,
                bot,
                role,
                priority,
            } => {
                let join = Join::from(Who {
                    key,
                    name,
                    party,
                    team,
                    role,
                    priority,
                });
                game.join(if bot { join.bot() } else { join })?;
            }
            Command::Disconnect { key } => game.note_disconnected(&key)?,
            Command::Remove { key } => game.remove(&key)?,
            Command::Kick { key, reason } => game.kick(&key, &reason.unwrap_or_default())?,
            Command::Ban {
                key,
                reason,
                seconds,
            } => {
                let is_seated = game.roster().get(&key).is_some();
                let reason = reason.unwrap_or_default();
                match seconds {
                    Some(seconds) => game.ban_for(&key, &reason, console::seconds(seconds)?)?,
                    None => game.ban(&key, &reason)?,
                }
                return Ok(json!({ "seated": is_seated }));
            }
            Command::Unban { key, reason: _ } => {
                return Ok(json!({ "was_banned": game.unban(&key) }));
            }
            Command::Bans => {
                let bans: Vec<_> = game
                    .bans()
                    .map(|(key, reason)| json!({ "key": key, "reason": reason }))
                    .collect();
                return Ok(json!({ "bans": bans }));
            }
            Command::Reserve(reserve) => return reserve.run(game),
            Command::StandIn { key } => game.stand_in(&key)?,
            Command::Departed => {
                return Ok(json!({ "players": game.departed().map(last_row).collect::<Json>() }));
            }
            Command::NewMatch => game.new_match(),
            Command::Side(change) => return change.run(game),
            Command::Capture { key } => {
                require_player(game, &key)?;
                return Ok(json!({ "subject": { "captured": game.roster().capture(&key) } }));
            }
            Command::Set(fields) => set(game, fields)?,
            Command::Despawn { key: Some(key) } => game.despawn(&key)?,
            Command::Despawn { key: None } => game.despawn_all(),
            Command::ResetCounters { key: Some(key) } => game.reset_counters(&key)?,
            Command::ResetCounters { key: None } => game.reset_all_counters(),
            Command::Answer { id, refusal } => {
                let answer = match refusal {
                    Some(sentence) => Err(Refusal::because(sentence)),
                    None => Ok(()),
                };
                game.answer(RequestId(id), answer)?;
            }
            Command::Configure { name, value } => self.configure(&name, value)?,
            Command::Meta {
                key,
                team,
                field,
                value,
                audience,
            } => {
                let owner = Owner::named(key.as_deref(), team.as_deref())?;
                owner.write(game, &field, meta::value(value)?, audience)?;
            }
            Command::ClearMeta { field } => game.clear_meta(&field)?,
            Command::ForceTeam { key, team } => game.force_team(&key, &team)?,
            Command::ForceParty { party, team } => {
                return Ok(json!({ "members": game.force_party(&party, &team)? }));
            }
            Command::SwapSides { a, b } => game.swap_sides(&a, &b)?,
            Command::Object { id, team } => game.set_object_team(ObjectId(id), team.as_deref())?,
            Command::Spawn { key } => return Ok(console::pose(game.spawn(&key)?)),
            Command::Spawns { group, active } => {
                return Ok(json!({ "points": game.set_spawns_active(&group, active) }));
            }
            Command::Rebalance => return Ok(report(&game.rebalance())),
            Command::Scramble => return Ok(json!({ "moves": moves(&game.scramble()) })),
            Command::Round { state } => return Ok(report(&game.set_round(state))),
            Command::CanDamage {
                attacker,
                victim,
                melee,
            } => {
                let gate = if melee { Gate::Melee } else { Gate::Weapon };
                let attacker = subject(game, &attacker)?;
                let victim = subject(game, &victim)?;
                return Ok(json!({ "allowed": game.allows(gate, attacker, victim, &()) }));
            }
            Command::Pose {
                key,
                position,
                rotation,
            } => game.set_pose(&key, Pose::new(position.into(), Quat::from_array(rotation)))?,
            Command::Watching { key } => {
                require_player(game, &key)?;
                let watchers: Vec<_> = game.watchers_of(&key).collect();
                let watchable: Vec<_> = game.watchable(&key).collect();
                return Ok(
                    json!({ "target": game.target_of(&key), "watchers": watchers, "watchable": watchable }),
                );
            }
            Command::Request { key, request } => {
                if let Some(id) = game.request(&key, request.request()?)? {
                    return Ok(json!({ "id": id }));
                }
            }
            Command::Pause { seconds } => self.host.pause(console::seconds(seconds)?),
            Command::Transfer { key, ticket } => self
                .host
                .transfer(&key, ticket.parse().map_err(Refusal::invalid)?)?,
            Command::Thaw => self.host.thaw()?,
            Command::Status | Command::Export { .. } | Command::Redirect { .. } => {
                unreachable!("`try_to_obey` answers these")
            }
            Command::Quit => self.quit("as asked"),
        }
        Ok(json!({}))
    }

    fn status_as_text(&self) -> Json {
        let game = self.host.authority();
        let roster = self.host.roster();
        let time_until = |tick: Tick| {
            game.settings()
                .tick_length()
                .mul_f64(tick.since(game.tick()) as f64)
        };
        let table = console::roster_table(roster, time_until, |record| {
            self.host.link_stats(&record.key)
        });
        let word = |value: Json| value.as_str().unwrap_or_default().to_owned();
        let mut summary = format!(
            "tick {}, round {}, {} seated",
            game.tick(),
            word(json!(roster.round())),
            roster.len()
        );
        if game.is_frozen() {
            summary += &format!(", frozen ({})", word(json!(self.host.move_stage())));
        }
        json!({ "text": format!("{summary}\n{table}") })
    }

    fn status_line(&self) -> String {
        let game = self.host.authority();
        let roster = self.host.roster();
        let connections = roster.keys().filter_map(|key| {
            let link = self.host.link_stats(key)?;
            Some(json!({ "key": key, "rtt_ms": link.rtt.as_millis() as u64, "loss": link.loss }))
        });
        let own = json!({
            "ok": true,
            "tick": game.tick(),
            "move": self.host.move_stage(),
            "connections": connections.collect::<Json>(),
            "junk_datagrams": self.host.junk_datagrams(),
            "bad_tickets": self.host.bad_tickets(),
        });
        console::json_line(&console::describe(roster, own))
    }

    fn configure(&mut self, name: &str, value: SettingValue) -> Result<(), Failure> {
        let refuse = |message| Failure::new("bad_setting", message);
        let mut config = self.config.clone();
        let value = match value {
            SettingValue::Json(json) => json,
            SettingValue::Word(word) => config::value_of_word(name, &word),
        };
        config.set(name, value, "configure").map_err(refuse)?;
        let mut wanted = config.settings().map_err(refuse)?;
        let game = self.host.authority_mut();
        wanted.seed = wanted.seed.or(game.settings().seed);
        if !matches!(name, "spawn" | "spawn.points") {
            // `spawns` may have switched points since the settings were read.
            wanted.spawn.points = game.settings().spawn.points.clone();
        }
        game.configure(|settings| *settings = wanted)
            .map_err(|error| refuse(error.to_string()))?;
        self.config = config;
        Ok(())
    }
}

fn require_player(game: &Authority, key: &str) -> Result<(), Refusal> {
    match game.roster().get(key) {
        Some(_) => Ok(()),
        None => Err(Refusal::UnknownPlayer { key: key.into() }),
    }
}

fn set(game: &mut Authority, fields: Fields) -> Result<(), Refusal> {
    let mut patch = Patch::default();
    patch.name = fields.name;
    patch.class = fields.class;
    patch.character = fields.character;
    patch.party = fields.party;
    patch.alive = fields.alive;
    patch.score = fields.score;
    game.patch(&fields.key, &patch)
}

/// A mistyped key must not pass for somebody unaffiliated.
fn subject<'a>(game: &Authority, combatant: &'a Combatant) -> Result<Subject<'a>, Refusal> {
    match combatant {
        Combatant::Player(key) => require_player(game, key).map(|()| Subject::Player(key)),
        Combatant::Faction { faction } => Ok(Subject::Faction(faction)),
        Combatant::Captured { captured } => Ok(Subject::Captured(captured)),
        Combatant::Object { object } => Ok(Subject::Object(ObjectId(*object))),
    }
}

fn last_row(departed: &Departed) -> Json {
    let mut row = json!(departed.record);
    row["reason"] = json!(departed.reason);
    row
}

fn report(report: &Rebalance) -> Json {
    let blocked = report
        .blocked
        .iter()
        .map(|step| json!({ "from": step.from, "to": step.to, "explanation": step.to_string() }));
    json!({ "moves": moves(&report.moves), "blocked": blocked.collect::<Json>() })
}

fn moves(moves: &[BalanceMove]) -> Json {
    let describe = |step: &BalanceMove| json!({ "key": step.key, "from": step.from, "to": step.to, "explanation": step.explain() });
    moves.iter().map(describe).collect()
}
