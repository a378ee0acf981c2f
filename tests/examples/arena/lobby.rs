//! The lobby server: everybody readies up, and the leader sends them to the match.

use muster_server::{Event, Host, Issuer, Key, Refusal};

use crate::common::{READY, STARTED, Wish, is_everybody_ready, leader};

/// `arena` mints the match server's tickets.
pub fn tick(lobby: &mut Host, arena: &Issuer) -> Result<(), Refusal> {
    while let Some(event) = lobby.authority_mut().poll_event() {
        match event {
            Event::Asked { id, key, value } => {
                let outcome = value
                    .decode()
                    .and_then(|wish| grant(lobby, arena, &key, wish));
                lobby.authority_mut().answer(id, outcome)?;
            }
            // Nobody is left behind by a ticket that failed, or by being away at the start.
            Event::TransferFailed { key, .. } | Event::Joined { key } | Event::Rejoined { key }
                if has_started(lobby) =>
            {
                send(lobby, arena, &key)
            }
            _ => {}
        }
    }
    Ok(())
}

fn grant(lobby: &mut Host, arena: &Issuer, key: &Key, wish: Wish) -> Result<(), Refusal> {
    match wish {
        Wish::Ready => lobby.authority_mut().set(key, READY, true),
        Wish::Start if has_started(lobby) => Ok(()),
        Wish::Start if leader(lobby.roster()).is_none_or(|leader| leader.key != *key) => {
            Err(Refusal::because("Only the leader can start."))
        }
        Wish::Start if !is_everybody_ready(lobby.roster()) => {
            Err(Refusal::because("Somebody is not ready."))
        }
        Wish::Start => start(lobby, arena),
        _ => Err(Refusal::because("The match has not begun.")),
    }
}

fn has_started(lobby: &Host) -> bool {
    lobby.roster().get_match(STARTED) == Ok(Some(true))
}

fn start(lobby: &mut Host, arena: &Issuer) -> Result<(), Refusal> {
    lobby.authority_mut().set_match(STARTED, true)?;
    // It deals even sides and keeps the parties whole. Each ticket then names its player's side.
    lobby.authority_mut().scramble();
    let everybody: Vec<Key> = lobby.roster().keys().cloned().collect();
    for key in &everybody {
        send(lobby, arena, key);
    }
    Ok(())
}

fn send(lobby: &mut Host, arena: &Issuer, key: &Key) {
    let ticket = lobby
        .roster()
        .find(key)
        .and_then(|record| arena.mint(record));
    if let Err(refusal) = ticket.and_then(|ticket| lobby.transfer(key, ticket)) {
        println!("{key} is not sent now: {refusal}");
    }
}
