//! The lobby server: everybody readies up, and the leader sends them to the match.

use muster_server::{Event, Host, Issuer, Key, Refusal};

use crate::common::{READY, Wish, is_everybody_ready, leader};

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
            Event::TransferFailed { key, refusal } => println!("{key} is still here: {refusal}"),
            _ => {}
        }
    }
    Ok(())
}

fn grant(lobby: &mut Host, arena: &Issuer, key: &Key, wish: Wish) -> Result<(), Refusal> {
    match wish {
        Wish::Ready => lobby.authority_mut().set(key, READY, true),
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

fn start(lobby: &mut Host, arena: &Issuer) -> Result<(), Refusal> {
    // It deals even sides and keeps the parties whole. Each ticket then names its player's side.
    lobby.authority_mut().scramble();
    lobby.authority_mut().clear(READY)?;
    let mut tickets = Vec::new();
    for record in lobby.roster().iter().filter(|record| record.is_connected()) {
        tickets.push((record.key.clone(), arena.mint(record)?));
    }
    for (key, ticket) in tickets {
        lobby.transfer(&key, ticket)?;
    }
    Ok(())
}
