//! Rebuilds a mirror from its events alone, reading nothing that an event has not named.

use std::collections::{BTreeMap, BTreeSet};

use muster_client::{Event, Key, Meta, Mirror, Record, RequestId, Roster, Tick};

/// Fields by the names that events use for them, each with its value spelled out.
type Fields = BTreeMap<String, String>;

#[derive(Default)]
pub struct Replay {
    /// The match's own fields are under `None`.
    rows: BTreeMap<Option<Key>, Fields>,
    tick: Tick,
    unanswered: BTreeSet<RequestId>,
    has_synced: bool,
    has_dropped: bool,
}

fn meta_fields(meta: &Meta) -> impl Iterator<Item = (String, String)> {
    meta.iter().map(|(name, entry)| {
        let value = match meta.bytes(name) {
            Some(bytes) => format!("{} times {:?}", bytes.len(), bytes.first()),
            None => format!("{entry:?}"),
        };
        (format!("meta.{name}"), value)
    })
}

fn record_fields(record: &Record) -> Fields {
    let fixed = [
        ("name", record.name.clone()),
        ("class", format!("{:?}", record.class)),
        ("character", format!("{:?}", record.character)),
        ("party", format!("{:?}", record.party)),
        ("alive", record.alive.to_string()),
        ("stand_in", record.stand_in.to_string()),
        ("spawns", record.spawns.to_string()),
        ("deaths", record.deaths.to_string()),
        ("score", record.score.to_string()),
        ("team", record.team.to_string()),
        (
            "connection",
            format!("{:?}", (record.peer, record.held_until)),
        ),
        ("seat", format!("{:?}", (record.joined_tick, record.bot))),
    ];
    fixed
        .into_iter()
        .map(|(name, value)| (name.into(), value))
        .chain(meta_fields(&record.meta))
        .collect()
}

fn all_fields(roster: &Roster) -> BTreeMap<Option<Key>, Fields> {
    let objects = roster
        .objects()
        .map(|(object, team)| (format!("object.{object}"), team.to_string()));
    let round = Some(roster.round())
        .filter(|round| *round != Default::default())
        .map(|round| ("round".into(), format!("{round:?}")));
    let side_fields = roster.teams().playing().flat_map(|side| {
        let fields = meta_fields(roster.side_meta(&side.id).unwrap());
        fields.map(|(name, value)| (format!("{}.{name}", side.id), value))
    });
    let own = meta_fields(roster.meta())
        .chain(side_fields)
        .chain(objects)
        .chain(round)
        .collect();
    roster
        .iter()
        .map(|record| (Some(record.key.clone()), record_fields(record)))
        .chain([(None, own)])
        .collect()
}

impl Replay {
    pub fn expect_answer(&mut self, id: RequestId) {
        self.unanswered.insert(id);
    }

    pub fn resync_kind(&self, events: &[Event]) -> Option<&'static str> {
        let kind = if self.has_dropped {
            "resync after a reconnect"
        } else {
            "resync after falling behind"
        };
        (self.has_synced && events.contains(&Event::Synced)).then_some(kind)
    }

    /// Checks the events against the mirror, and says whether its roster has had an update.
    pub fn follow(&mut self, events: &[Event], mirror: &Mirror) -> bool {
        if events.is_empty() && self.tick == mirror.roster_tick() {
            return false;
        }
        self.tick = mirror.roster_tick();
        let truth = all_fields(mirror.roster());
        self.rows.entry(None).or_default();
        events.iter().for_each(|event| self.apply(event, &truth));
        assert_eq!(
            self.rows, truth,
            "the events do not rebuild the mirror: {events:#?}"
        );
        self.has_synced
    }

    fn apply(&mut self, event: &Event, truth: &BTreeMap<Option<Key>, Fields>) {
        let mut read = |key: Option<&Key>, name: String| {
            let (key, rows) = (key.cloned(), &mut self.rows);
            let row = rows
                .get_mut(&key)
                .unwrap_or_else(|| panic!("{event:?} is about nobody"));
            match truth.get(&key).and_then(|row| row.get(&name)) {
                Some(value) => row.insert(name, value.clone()),
                None => row.remove(&name),
            };
        };
        match event {
            Event::Joined { key } => {
                let key = Some(key.clone());
                assert!(
                    self.rows
                        .insert(key.clone(), truth.get(&key).cloned().unwrap_or_default())
                        .is_none(),
                    "joined twice"
                );
            }
            Event::Removed { key, .. } => {
                assert!(
                    self.rows.remove(&Some(key.clone())).is_some(),
                    "{key} was not there"
                )
            }
            Event::Rejoined { key } => read(Some(key), "connection".into()),
            Event::Disconnected { key, .. } => ["connection", "alive"]
                .into_iter()
                .for_each(|name| read(Some(key), name.into())),
            Event::TeamChanged { key, .. } => read(Some(key), "team".into()),
            Event::Changed { key, fields } => fields
                .iter()
                .for_each(|field| read(Some(key), field.to_string())),
            Event::MatchChanged { fields } => fields
                .iter()
                .for_each(|name| read(None, format!("meta.{name}"))),
            Event::SideChanged { team, fields } => fields
                .iter()
                .for_each(|name| read(None, format!("{team}.meta.{name}"))),
            Event::ObjectChanged { object, .. } => read(None, format!("object.{object}")),
            Event::RoundChanged { .. } => read(None, "round".into()),
            Event::Answered { id, .. } => {
                assert!(self.unanswered.remove(id), "{id:?} was answered twice")
            }
            Event::Synced => {
                self.has_synced = true;
                self.has_dropped = false;
            }
            Event::Reconnecting { .. } => self.has_dropped = true,
            Event::Closed { .. } => {
                assert_eq!(
                    self.unanswered,
                    BTreeSet::new(),
                    "requests outlived their connection"
                );
            }
            _ => {}
        }
    }
}
