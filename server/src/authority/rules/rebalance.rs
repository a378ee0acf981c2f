//! Evening the sides: whom to move, and why.

use std::collections::{BTreeMap, BTreeSet};

use muster_shared::balance::{self, Count, Move};
use muster_shared::{HashMap, IndexMap, Label, Record, Slot, TeamReason};

use super::report::{BalanceMove, BlockedMove, Obstacle, Pick, Rebalance};
use super::{Dice, State, Step, counts};
use crate::{Settings, Victim};

/// Moves, and the report of them.
pub struct Moves<Report> {
    pub steps: Vec<Step>,
    pub report: Report,
}

pub fn rebalance(state: &State, settings: &Settings, dice: &mut Dice) -> Moves<Rebalance> {
    let mut plan = Plan::new(state, settings, dice);
    plan.even_members();
    plan.spread_people();
    let blocked = plan.blocked();
    let Moves {
        steps,
        report: moves,
    } = carry_out(state, plan.moves.into_values(), TeamReason::Balanced);
    Moves {
        steps,
        report: Rebalance { moves, blocked },
    }
}

pub(super) fn can_be_moved(settings: &Settings, record: &Record) -> bool {
    record.is_connected() && (!record.alive || settings.policy.move_alive)
}

/// A move that has been decided.
pub(super) struct Planned {
    slot: Slot,
    step: Move,
    pick: Pick,
    sides: [Count; 2],
}

impl Planned {
    pub fn new(slot: Slot, step: Move, pick: Pick, sides: &[Count]) -> Self {
        Self {
            slot,
            step,
            pick,
            sides: [sides[step.from], sides[step.to]],
        }
    }
}

/// The planned moves that end on another side than the player is on.
pub(super) fn carry_out(
    state: &State,
    planned: impl IntoIterator<Item = Planned>,
    reason: TeamReason,
) -> Moves<Vec<BalanceMove>> {
    let mut moves = Moves {
        steps: Vec::new(),
        report: Vec::new(),
    };
    for Planned {
        slot,
        step,
        pick,
        sides,
    } in planned
    {
        let record = state.record(slot);
        let side = state.side_at(step.to);
        if record.team == side {
            continue;
        }
        moves.report.push(BalanceMove {
            key: record.key.clone(),
            name: record.name.clone(),
            from: record.team.clone(),
            to: side.clone(),
            apart: step.apart,
            sides,
            pick,
        });
        moves.steps.push(Step::StartCooldown(slot));
        moves.steps.push(Step::Move { slot, side, reason });
    }
    moves
}

/// A candidate to move. The least goes first, so the order of the fields is the order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_person: bool,
    has_party_mate: bool,
    was_moved: bool,
    by_victim_rule: i64,
    newest_first: i64,
    slot: Slot,
}

impl Rank {
    fn new(state: &State, settings: &Settings, slot: Slot, side: usize, lot: i64) -> Self {
        let record = state.record(slot);
        let seat = state.seat(slot);
        let party = record
            .party
            .as_ref()
            .and_then(|party| state.index().parties.get(party));
        let party_here = party.and_then(|sides| sides.get(&side));
        Self {
            is_person: !record.bot,
            has_party_mate: party_here.is_some_and(|members| *members > 1),
            was_moved: seat.saved.was_rebalanced,
            by_victim_rule: match settings.policy.victim {
                Victim::Newest => 0,
                Victim::Oldest => seat.order as i64,
                Victim::LowestScore => record.score,
                Victim::Random => lot,
            },
            newest_first: -(seat.order as i64),
            slot,
        }
    }

    fn least(is_person: bool, slot: Slot) -> Self {
        Self {
            is_person,
            has_party_mate: false,
            was_moved: false,
            by_victim_rule: i64::MIN,
            newest_first: i64::MIN,
            slot,
        }
    }
}

/// One side's members, sorted into those who can move and those who cannot.
#[derive(Default)]
struct Candidates<'a> {
    movable: BTreeSet<Rank>,
    stuck_bots: Obstacle,
    stuck_people: Obstacle,
    /// Each party's members here, with the rank of those who can move.
    parties: HashMap<&'a Label, BTreeMap<Slot, Option<Rank>>>,
}

impl Candidates<'_> {
    fn first_person(&self) -> Option<Rank> {
        self.movable
            .range(Rank::least(true, Slot(0))..)
            .next()
            .copied()
    }

    fn first_bot(&self) -> Option<Rank> {
        self.movable.first().copied().filter(|rank| !rank.is_person)
    }

    fn note_stuck(&mut self, record: &Record) {
        let stuck = if record.bot {
            &mut self.stuck_bots
        } else {
            &mut self.stuck_people
        };
        if record.is_connected() {
            stuck.alive += 1;
        } else {
            stuck.held += 1;
        }
    }

    fn remove(&mut self, rank: Rank, party: Option<&Label>) {
        self.movable.remove(&rank);
        let Some(mates) = party.and_then(|party| self.parties.get_mut(party)) else {
            return;
        };
        mates.remove(&rank.slot);
        // The last of a party has no mate left to stay for, and is the best one to follow.
        if mates.len() == 1
            && let Some(&Some(last)) = mates.values().next()
            && self.movable.remove(&last)
        {
            self.movable.insert(Rank {
                has_party_mate: false,
                ..last
            });
        }
    }
}

/// Moves worked out on a copy, so that a bot that goes there and back is not moved at all.
struct Plan<'a> {
    state: &'a State,
    victim: Victim,
    max_difference: u32,
    sides: Vec<Candidates<'a>>,
    members: Vec<Count>,
    people: Vec<Count>,
    /// Each mover's last move, in the order in which they were first picked.
    moves: IndexMap<Slot, Planned>,
}

impl<'a> Plan<'a> {
    fn new(state: &'a State, settings: &Settings, dice: &mut Dice) -> Self {
        let victim = settings.policy.victim;
        let members = counts::of_sides(state, settings);
        let mut sides: Vec<Candidates> = members.iter().map(|_| Candidates::default()).collect();
        let mut people: Vec<Count> = members
            .iter()
            .zip(&state.index().sides)
            .map(|(side, tally)| Count {
                members: tally.expected,
                ..*side
            })
            .collect();
        for (slot, record) in state.roster().slots() {
            let lot = if victim == Victim::Random {
                dice.below(1 << 30) as i64
            } else {
                0
            };
            let Some(side) = counts::side_of(state, settings, record) else {
                continue;
            };
            people[side].members += u32::from(!record.bot);

            let candidates = &mut sides[side];
            let rank =
                can_be_moved(settings, record).then(|| Rank::new(state, settings, slot, side, lot));
            if let Some(rank) = rank {
                candidates.movable.insert(rank);
            } else {
                candidates.note_stuck(record);
            }
            if let Some(party) = &record.party {
                candidates
                    .parties
                    .entry(party)
                    .or_default()
                    .insert(slot, rank);
            }
        }
        let max_difference = settings.policy.max_difference;
        Self {
            state,
            victim,
            max_difference,
            sides,
            members,
            people,
            moves: IndexMap::default(),
        }
    }

    fn even_members(&mut self) {
        loop {
            let can_give = |side: usize| !self.sides[side].movable.is_empty();
            let Some(step) =
                balance::next_move(&self.members, self.max_difference, can_give, |_| true)
            else {
                return;
            };
            let mut movable = self.sides[step.from].movable.iter().copied();
            let Some(rank) = movable.next() else { return };
            let runner_up = movable.next().unwrap_or(rank);
            self.shift(rank, step, self.reason_to_prefer(rank, runner_up));
        }
    }

    fn reason_to_prefer(&self, picked: Rank, runner_up: Rank) -> Pick {
        if !picked.is_person {
            Pick::Bot
        } else if runner_up.has_party_mate && !picked.has_party_mate {
            Pick::NoPartyMate
        } else if runner_up.was_moved && !picked.was_moved {
            Pick::NotMovedBefore
        } else {
            Pick::Victim(self.victim)
        }
    }

    /// A person and a bot change places, so the head counts stay as they are.
    fn spread_people(&mut self) {
        loop {
            let has_person = |side: usize| self.sides[side].first_person().is_some();
            let has_bot = |side: usize| self.sides[side].first_bot().is_some();
            let Some(step) =
                balance::next_move(&self.people, self.max_difference, has_person, has_bot)
            else {
                return;
            };
            let Some(person) = self.sides[step.from].first_person() else {
                return;
            };
            let Some(bot) = self.sides[step.to].first_bot() else {
                return;
            };
            let back = Move {
                from: step.to,
                to: step.from,
                apart: -step.apart,
            };
            self.shift(person, step, Pick::Person);
            self.shift(bot, back, Pick::BotInReturn);
        }
    }

    fn shift(&mut self, rank: Rank, step: Move, pick: Pick) {
        let counted = match pick {
            Pick::Person | Pick::BotInReturn => &self.people,
            _ => &self.members,
        };
        self.moves
            .insert(rank.slot, Planned::new(rank.slot, step, pick, counted));
        step.apply(&mut self.members);
        if rank.is_person {
            step.apply(&mut self.people);
        }
        self.sides[step.from].remove(rank, self.state.record(rank.slot).party.as_ref());
        // If anybody is to move on from there, it is cheapest for it to be this one.
        self.sides[step.to]
            .movable
            .insert(Rank::least(rank.is_person, rank.slot));
    }

    fn blocked(&self) -> Vec<BlockedMove> {
        let report = |step: Move, bots_on: usize| {
            let people = self.sides[step.from].stuck_people;
            let bots = self.sides[bots_on].stuck_bots;
            BlockedMove {
                from: self.state.side_at(step.from),
                to: self.state.side_at(step.to),
                obstacle: Obstacle {
                    alive: people.alive + bots.alive,
                    held: people.held + bots.held,
                },
            }
        };
        let needed = balance::moves_to_balance(&self.members, self.max_difference);
        if !needed.is_empty() {
            return needed
                .into_iter()
                .map(|step| report(step, step.from))
                .collect();
        }
        let has_bots = |step: &Move| self.members[step.to].members > self.people[step.to].members;
        let needed = balance::moves_to_balance(&self.people, self.max_difference);
        needed
            .into_iter()
            .filter(has_bots)
            .map(|step| report(step, step.to))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::*;
    use super::*;

    #[test]
    fn the_newest_who_can_move_is_moved_and_cools_down() {
        let mut game = seated("ada:blue bob:blue cy:blue", defaults);
        game.set_alive("cy", true).unwrap();
        let moves = rebalance(game.state(), game.settings(), &mut Dice::new(0));
        let slot = Slot(1);
        let to_red = Step::Move {
            slot,
            side: side("red"),
            reason: TeamReason::Balanced,
        };
        assert_eq!(moves.steps, [Step::StartCooldown(slot), to_red]);
        assert_eq!(moves.report.moves[0].pick, Pick::Victim(Victim::Newest));
    }
}
