//! A headless client. A player acts on what their mirror shows, and the observer commentates.

use std::time::Duration;

use muster_client::{Event, Mirror, Record, Refusal, Removal, Roster, Round};

use crate::common::*;

const REACTION_TIME: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Client {
    since_last_wish: Duration,
}

impl Client {
    pub fn tick(&mut self, mirror: &mut Mirror, dt: Duration) -> Result<(), Refusal> {
        while let Some(event) = mirror.poll_event() {
            if mirror.me().is_some_and(|me| !me.is_player()) {
                commentate(mirror.roster(), &event)?;
            }
        }
        self.since_last_wish += dt;
        if self.since_last_wish >= REACTION_TIME
            && mirror.is_synced()
            && let Some(me) = mirror.me().filter(|me| me.is_player())
            && let Some(wish) = decide(mirror.roster(), me)?
        {
            self.since_last_wish = Duration::ZERO;
            mirror.ask(&wish)?;
        }
        Ok(())
    }
}

fn decide(roster: &Roster, me: &Record) -> Result<Option<Wish>, Refusal> {
    if roster.get_match(ROUND)?.is_none() {
        let wish = if leader(roster) == Some(me) && is_everybody_ready(roster) {
            Some(Wish::Start)
        } else {
            me.get(READY)?.is_none().then_some(Wish::Ready)
        };
        return Ok(wish);
    }

    let mut mates = roster.members(&me.team).filter(|mate| mate.key != me.key);
    if me.name == "Mal" && me.alive {
        return Ok(mates
            .find(|mate| mate.alive)
            .map(|mate| Wish::Shoot(mate.key.clone())));
    }
    if roster.round() == Round::Live {
        return Ok(living_enemy(roster, &me.key)
            .filter(|_| me.alive)
            .map(Wish::Shoot));
    }
    if let Some(traitor) = mates.find(|mate| mate.get(SHOT_AT_A_MATE) == Ok(Some(true))) {
        return Ok(Some(Wish::VoteKick(traitor.key.clone())));
    }
    let wants_rifle = me.get(LOADOUT)?.unwrap_or_default().weapon != Weapon::Rifle;
    Ok((wants_rifle && me.get(MONEY)? >= Some(RIFLE_PRICE)).then_some(Wish::BuyRifle))
}

fn commentate(roster: &Roster, event: &Event) -> Result<(), Refusal> {
    let score = |side| {
        roster
            .get_side(side, ROUNDS_WON)
            .map(Option::unwrap_or_default)
    };
    match event {
        Event::Transferred { .. } => println!("The lobby has sent us to the match."),
        Event::RoundChanged { round: Round::Live } => {
            let round = roster.get_match(ROUND)?.unwrap_or(0);
            println!(
                "Round {round}: blue {}, red {}.",
                score("blue")?,
                score("red")?
            );
        }
        Event::Disconnected { key, .. } => println!("{key} has dropped, and a stand-in plays."),
        Event::Rejoined { key } => println!("{key} is back."),
        Event::Removed {
            key,
            reason: Removal::Kicked,
            ..
        } => println!("{key} has been voted out."),
        Event::Reconnecting { reason } => println!("{reason}"),
        _ if event.changed(RESULTS) => {
            println!("It ends blue {}, red {}.", score("blue")?, score("red")?);
            for Standing {
                name,
                kills,
                has_left,
            } in roster.get_match(RESULTS)?.unwrap_or_default()
            {
                println!("{kills:>4} {name}{}", if has_left { " (left)" } else { "" });
            }
        }
        _ => {}
    }
    Ok(())
}
