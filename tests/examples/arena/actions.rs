//! What a player can do in a match. A client can send anything, so each step can be refused.

use muster_server::{Audience, Authority, Key, PlayerField, Record, Refusal, Round};

use crate::common::*;

const VOTE: PlayerField<Key> = PlayerField::new("vote", Audience::Server);

pub fn grant(game: &mut Authority, key: &Key, wish: Wish) -> Result<(), Refusal> {
    match wish {
        Wish::BuyRifle => buy_rifle(game, key),
        Wish::Shoot(target) => shoot(game, key, &target),
        Wish::VoteKick(target) => vote_to_kick(game, key, &target),
        Wish::Ready | Wish::Start => Err(Refusal::because("That is for the lobby.")),
    }
}

fn buy_rifle(game: &mut Authority, key: &Key) -> Result<(), Refusal> {
    if game.roster().round() == Round::Live {
        return Err(Refusal::because("The shop is closed."));
    }
    let money = game.roster().find(key)?.get(MONEY)?.unwrap_or(0);
    let change = money.checked_sub(RIFLE_PRICE);
    game.set(
        key,
        MONEY,
        change.ok_or(Refusal::because("You cannot afford that."))?,
    )?;
    game.update(key, LOADOUT, |loadout| loadout.weapon = Weapon::Rifle)
}

fn shoot(game: &mut Authority, key: &Key, target: &Key) -> Result<(), Refusal> {
    let shooter = game.roster().find(key)?;
    let victim = game.roster().find(target)?;
    if !shooter.alive || !victim.alive || key == target {
        return Err(Refusal::because("You have no such shot."));
    }
    if !game.can_damage(key, target) {
        return game.set(key, SHOT_AT_A_MATE, true);
    }
    let damage = match shooter.get(LOADOUT)?.unwrap_or_default().weapon {
        Weapon::Pistol => 35,
        Weapon::Rifle => 50,
    };
    let health = victim.get(HEALTH)?.unwrap_or(0).saturating_sub(damage);
    game.set(target, HEALTH, health)?;
    if health == 0 {
        game.set_alive(target, false)?;
        game.unset(target, LOADOUT)?;
        game.add_score(key, 1)?;
    }
    Ok(())
}

fn vote_to_kick(game: &mut Authority, voter: &Key, target: &Key) -> Result<(), Refusal> {
    if !game.roster().same_team(voter, target) {
        return Err(Refusal::because("You can vote only on your own side."));
    }
    game.set(voter, VOTE, target)?;
    let side = &game.roster().find(target)?.team;
    let is_against = |mate: &&Record| mate.get(VOTE) == Ok(Some(target.clone()));
    let votes = game.roster().members(side).filter(is_against).count();
    if votes * 2 > game.roster().member_count(side) {
        game.kick(target, "voted out")?;
    }
    Ok(())
}
