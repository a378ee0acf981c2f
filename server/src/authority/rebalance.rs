//! Evening the sides: whom to move, and why.

use std::collections::{BTreeMap, BTreeSet};

use muster_shared::balance::{self, Count, Move};
use muster_shared::{HashMap, IndexMap, Label, Record, Slot, TeamReason, Tick};

use super::seats::Order;
use super::{Authority, BalanceMove, BlockedMove, Obstacle, Pick, Rebalance};
use crate::Victim;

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

/// A candidate to move. The least goes first, so the order of the fields is the order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_person: bool,
    has_party_mate: bool,
    was_moved: bool,
    by_rule: (i64, i64),
    slot: Slot,
}

impl Rank {
    fn least(is_person: bool, slot: Slot) -> Self {
        Self {
            is_person,
            has_party_mate: false,
            was_moved: false,
            by_rule: (i64::MIN, i64::MIN),
            slot,
        }
    }
}

#[derive(Default)]
struct Bench<'a> {
    movable: BTreeSet<Rank>,
    bots_stuck: Obstacle,
    people_stuck: Obstacle,
    /// Each party's members here, with the rank of those who can move.
    parties: HashMap<&'a Label, BTreeMap<Slot, Option<Rank>>>,
}

impl Bench<'_> {
    fn first(&self, is_person: bool) -> Option<Rank> {
        let least = Rank::least(is_person, Slot(0));
        self.movable
            .range(least..)
            .next()
            .copied()
            .filter(|rank| rank.is_person == is_person)
    }
}

/// Moves worked out on a copy, so that a bot that goes there and back is not moved at all.
struct Plan<'a> {
    authority: &'a Authority,
    benches: Vec<Bench<'a>>,
    members: Vec<Count>,
    people: Vec<Count>,
    /// Each mover's last move, in the order in which they were first picked.
    moves: IndexMap<Slot, Planned>,
}

impl<'a> Plan<'a> {
    fn new(authority: &'a Authority, lots: &[i64]) -> Self {
        let members = authority.roster.counts();
        let mut benches: Vec<Bench> = members.iter().map(|_| Bench::default()).collect();
        let mut people: Vec<Count> = members
            .iter()
            .map(|side| Count {
                members: 0,
                ..*side
            })
            .collect();
        for ((slot, record), lot) in authority.roster.slots().zip(lots) {
            let Some(side) = authority.roster.teams().playing_position(&record.team) else {
                continue;
            };
            let bench = &mut benches[side];
            people[side].members += u32::from(!record.bot);
            let rank = authority
                .can_be_moved(record)
                .then(|| authority.rank(slot, side, *lot));
            bench.movable.extend(rank);
            if rank.is_none() {
                let stuck = if record.bot {
                    &mut bench.bots_stuck
                } else {
                    &mut bench.people_stuck
                };
                *(if record.is_connected() {
                    &mut stuck.alive
                } else {
                    &mut stuck.held
                }) += 1;
            }
            if let Some(party) = &record.party {
                bench.parties.entry(party).or_default().insert(slot, rank);
            }
        }
        Self {
            authority,
            benches,
            members,
            people,
            moves: Default::default(),
        }
    }

    fn even_members(&mut self, max_difference: u32) {
        let can_give = |benches: &[Bench], side: usize| !benches[side].movable.is_empty();
        while let Some(step) = balance::next_move(
            &self.members,
            max_difference,
            |side| can_give(&self.benches, side),
            |_| true,
        ) && let Some(&rank) = self.benches[step.from].movable.first()
        {
            let runner_up = self.benches[step.from]
                .movable
                .iter()
                .nth(1)
                .unwrap_or(&rank);
            let pick = match () {
                () if !rank.is_person => Pick::Bot,
                () if runner_up.has_party_mate && !rank.has_party_mate => Pick::NoPartyMate,
                () if runner_up.was_moved && !rank.was_moved => Pick::NotMovedBefore,
                () => Pick::Victim(self.authority.settings.policy.victim),
            };
            self.shift(rank, step, pick);
        }
    }

    /// A person and a bot change places, so the head counts stay as they are.
    fn spread_people(&mut self, max_difference: u32) {
        let has =
            |benches: &[Bench], side: usize, is_person| benches[side].first(is_person).is_some();
        while let Some(step) = balance::next_move(
            &self.people,
            max_difference,
            |side| has(&self.benches, side, true),
            |side| has(&self.benches, side, false),
        ) && let (Some(person), Some(bot)) = (
            self.benches[step.from].first(true),
            self.benches[step.to].first(false),
        ) {
            self.shift(person, step, Pick::Person);
            self.shift(
                bot,
                Move {
                    from: step.to,
                    to: step.from,
                    apart: -step.apart,
                },
                Pick::BotInReturn,
            );
        }
    }

    fn shift(&mut self, rank: Rank, step: Move, pick: Pick) {
        let counted = if matches!(pick, Pick::Person | Pick::BotInReturn) {
            &self.people
        } else {
            &self.members
        };
        self.moves
            .insert(rank.slot, Planned::new(rank.slot, step, pick, counted));
        step.apply(&mut self.members);
        if rank.is_person {
            step.apply(&mut self.people);
        }
        // If anybody is to move on from there, it is cheapest for it to be this one.
        self.benches[step.to]
            .movable
            .insert(Rank::least(rank.is_person, rank.slot));

        // The last of a party has no mate left to stay for, and is the best one to follow.
        let bench = &mut self.benches[step.from];
        bench.movable.remove(&rank);
        if let Some(party) = self
            .authority
            .record(rank.slot)
            .party
            .as_ref()
            .and_then(|party| bench.parties.get_mut(party))
        {
            party.remove(&rank.slot);
            if let (1, Some(&Some(last))) = (party.len(), party.values().next())
                && bench.movable.remove(&last)
            {
                bench.movable.insert(Rank {
                    has_party_mate: false,
                    ..last
                });
            }
        }
    }

    fn blocked(&self, max_difference: u32) -> Vec<BlockedMove> {
        let sum = |a: Obstacle, b: Obstacle| Obstacle {
            alive: a.alive + b.alive,
            held: a.held + b.held,
        };
        let report = |step: Move, bots_on: usize| BlockedMove {
            from: self.authority.side_id(step.from),
            to: self.authority.side_id(step.to),
            obstacle: sum(
                self.benches[step.from].people_stuck,
                self.benches[bots_on].bots_stuck,
            ),
        };
        let needed = balance::moves_to_balance(&self.members, max_difference);
        if !needed.is_empty() {
            return needed
                .into_iter()
                .map(|step| report(step, step.from))
                .collect();
        }
        let has_bots = |step: &Move| self.members[step.to].members > self.people[step.to].members;
        let needed = balance::moves_to_balance(&self.people, max_difference);
        needed
            .into_iter()
            .filter(has_bots)
            .map(|step| report(step, step.to))
            .collect()
    }
}

impl Authority {
    /// Advances to `tick`, and evens the sides with the fewest moves. Where there are bots it also
    /// spreads the people.
    ///
    /// It moves no held seat, and nobody alive unless `move_alive` is on. It prefers bots, then players
    /// without a party mate on their side, then those whom it has not moved before, and then follows
    /// the victim rule. Whoever is moved starts a cooldown.
    pub fn rebalance(&mut self, tick: Tick) -> Rebalance {
        self.advance(tick);
        let policy = &self.settings.policy;
        let (max_difference, draws_lots) = (policy.max_difference, policy.victim == Victim::Random);
        let lots: Vec<i64> = (0..self.roster.len())
            .map(|_| {
                if draws_lots {
                    self.random_below(1 << 30) as i64
                } else {
                    0
                }
            })
            .collect();

        let mut plan = Plan::new(self, &lots);
        plan.even_members(max_difference);
        plan.spread_people(max_difference);
        let blocked = plan.blocked(max_difference);
        let planned = plan.moves.into_values().collect();
        let moves = self.carry_out(planned, TeamReason::Balanced);
        moves
            .iter()
            .for_each(|moved| tracing::info!("{:?}", moved.explain()));
        Rebalance { moves, blocked }
    }

    pub(super) fn can_be_moved(&self, record: &Record) -> bool {
        record.is_connected() && (!record.alive || self.settings.policy.move_alive)
    }

    fn rank(&self, slot: Slot, side: usize, lot: i64) -> Rank {
        let (record, seat) = (self.record(slot), &self.seats[slot]);
        let mates = record
            .party
            .as_ref()
            .and_then(|party| self.census.parties.get(party)?.get(&side));
        let newest_first = |order: Order| -(order as i64);
        Rank {
            is_person: !record.bot,
            has_party_mate: mates.is_some_and(|members| *members > 1),
            was_moved: seat.kept.was_rebalanced,
            by_rule: match self.settings.policy.victim {
                Victim::Newest => (0, newest_first(seat.order)),
                Victim::Oldest => (0, -newest_first(seat.order)),
                Victim::LowestScore => (record.score, newest_first(seat.order)),
                Victim::Random => (lot, newest_first(seat.order)),
            },
            slot,
        }
    }

    /// Makes the planned moves that end on another side than the player is on.
    pub(super) fn carry_out(
        &mut self,
        planned: Vec<Planned>,
        reason: TeamReason,
    ) -> Vec<BalanceMove> {
        let (mut moves, mut report) = (Vec::new(), Vec::new());
        for Planned {
            slot,
            step,
            pick,
            sides,
        } in planned
        {
            let (
                Record {
                    key,
                    name,
                    team: from,
                    ..
                },
                to,
            ) = (self.record(slot), self.side_id(step.to));
            if *from != to {
                let (key, name, from) = (key.clone(), name.clone(), from.clone());
                report.push(BalanceMove {
                    key,
                    name,
                    from,
                    to: to.clone(),
                    apart: step.apart,
                    sides,
                    pick,
                });
                moves.push((slot, to));
                self.seats[slot].kept.was_rebalanced |= reason == TeamReason::Balanced;
                self.start_cooldown(slot);
            }
        }
        self.move_all(moves, reason);
        report
    }
}
