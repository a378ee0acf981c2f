//! Whether a hit lands.

use std::any::Any;

use muster_shared::{Roster, Subject, Team};

use super::Authority;

/// A kind of hit, each with its own chain of handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gate {
    /// Damage from a weapon.
    Weapon,
    /// A melee hit.
    Melee,
}

impl Gate {
    /// The priority of the side rule, which is on both chains.
    pub const TEAM_RULE_PRIORITY: i32 = 40;
    /// The priority of a handler that is added without one.
    pub const DEFAULT_PRIORITY: i32 = 100;
}

/// What a handler makes of a hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The hit does not land, and later handlers are not asked.
    Block,
    /// The next handler decides.
    NoOpinion,
}

impl Verdict {
    /// [`Verdict::Block`] if the condition holds.
    pub fn block_if(condition: bool) -> Self {
        if condition {
            Self::Block
        } else {
            Self::NoOpinion
        }
    }
}

/// A hit that is being judged.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hit<'a> {
    /// Who deals it.
    pub attacker: Subject<'a>,
    /// Who takes it.
    pub victim: Subject<'a>,
    /// The roster as it is now.
    pub roster: &'a Roster,
    /// What the game passed to [`Authority::allows`], such as the weapon. Downcast it.
    pub context: &'a dyn Any,
    attacker_side: Option<&'a Team>,
    victim_side: Option<&'a Team>,
}

/// Names a handler, to remove it by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HandlerId(u64);

impl HandlerId {
    /// The built-in side rule.
    pub const TEAM_RULE: HandlerId = HandlerId(0);
}

struct Handler {
    id: HandlerId,
    priority: i32,
    judge: Box<dyn Fn(&Hit) -> Verdict + Send + Sync>,
}

pub(super) struct HitGates {
    chains: [Vec<Handler>; 2],
    added: u64,
}

impl HitGates {
    pub fn new() -> Self {
        let chain = || {
            vec![Handler {
                id: HandlerId::TEAM_RULE,
                priority: Gate::TEAM_RULE_PRIORITY,
                judge: Box::new(side_rule),
            }]
        };
        Self {
            chains: [chain(), chain()],
            added: 0,
        }
    }
}

fn side_rule(hit: &Hit) -> Verdict {
    if hit.attacker_side.is_none()
        && let Some(faction) = hit.attacker.faction()
    {
        return Verdict::block_if(hit.victim.faction() == Some(faction));
    }
    let (Some(side), Some(victim_side)) = (hit.attacker_side, hit.victim_side) else {
        return Verdict::NoOpinion;
    };
    let is_friendly = side.id == victim_side.id && side.id.is_playing() && !side.friendly_fire;
    let is_own = hit
        .attacker
        .key()
        .is_some_and(|key| hit.victim.key() == Some(key));
    Verdict::block_if(is_friendly && !is_own)
}

impl Authority {
    /// Whether a hit lands: it does unless it is by or on a spectator or a coach, or a handler on the gate's chain
    /// blocks it.
    ///
    /// The side rule blocks a hit between two members of a side without friendly fire. It also blocks
    /// one within a faction that is no side. Players can hurt themselves, and so can the unaffiliated each other.
    pub fn allows<'a>(
        &self,
        gate: Gate,
        attacker: impl Into<Subject<'a>>,
        victim: impl Into<Subject<'a>>,
        context: &dyn Any,
    ) -> bool {
        let roster = self.roster();
        let attacker = roster.resolve(attacker);
        let victim = roster.resolve(victim);
        let hit = Hit {
            attacker,
            victim,
            roster,
            context,
            attacker_side: roster.team_of(attacker),
            victim_side: roster.team_of(victim),
        };
        let only_watches = |subject: Subject, side: Option<&Team>| {
            side.is_some_and(|side| side.id.is_spectator())
                || subject
                    .key()
                    .and_then(|key| roster.get(key))
                    .is_some_and(|record| !record.is_player())
        };
        if only_watches(attacker, hit.attacker_side) || only_watches(victim, hit.victim_side) {
            return false;
        }
        let chain = &self.hit_gates.chains[gate as usize];
        chain
            .iter()
            .all(|handler| (handler.judge)(&hit) == Verdict::NoOpinion)
    }

    /// [`Self::allows`] for weapon damage without a context.
    pub fn can_damage<'a>(
        &self,
        attacker: impl Into<Subject<'a>>,
        victim: impl Into<Subject<'a>>,
    ) -> bool {
        self.allows(Gate::Weapon, attacker, victim, &())
    }

    /// Adds a handler to a gate at [`Gate::DEFAULT_PRIORITY`].
    pub fn add_handler(
        &mut self,
        gate: Gate,
        judge: impl Fn(&Hit) -> Verdict + Send + Sync + 'static,
    ) -> HandlerId {
        self.add_handler_at(gate, Gate::DEFAULT_PRIORITY, judge)
    }

    /// Adds a handler to a gate. Lower priorities run first, and equal ones in the order of adding.
    pub fn add_handler_at(
        &mut self,
        gate: Gate,
        priority: i32,
        judge: impl Fn(&Hit) -> Verdict + Send + Sync + 'static,
    ) -> HandlerId {
        self.hit_gates.added += 1;
        let id = HandlerId(self.hit_gates.added);
        let chain = &mut self.hit_gates.chains[gate as usize];
        let at = chain.partition_point(|handler| handler.priority <= priority);
        chain.insert(
            at,
            Handler {
                id,
                priority,
                judge: Box::new(judge),
            },
        );
        id
    }

    /// Takes a handler off a gate, and says whether it was on it.
    pub fn remove_handler(&mut self, gate: Gate, id: HandlerId) -> bool {
        self.hit_gates.chains[gate as usize]
            .extract_if(.., |handler| handler.id == id)
            .count()
            > 0
    }
}
