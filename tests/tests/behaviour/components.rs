use std::sync::{Arc, Mutex};

use muster_server::{Components, PlayerComponent, Tick};

use crate::*;

#[derive(Clone, Default)]
struct Probe<const LOCAL_ONLY: bool>(Arc<Mutex<Vec<String>>>);

impl<const LOCAL_ONLY: bool> PlayerComponent for Probe<LOCAL_ONLY> {
    fn on_bound(&mut self, record: &Record) {
        self.0.lock().unwrap().push(format!("+{}", record.key));
    }

    fn on_unbound(&mut self, key: &Key) {
        self.0.lock().unwrap().push(format!("-{key}"));
    }

    fn local_only(&self) -> bool {
        LOCAL_ONLY
    }
}

#[test]
fn a_component_is_bound_for_as_long_as_the_seat() {
    let (mut game, mut components, probe) = (
        authority(defaults),
        Components::default(),
        Probe::<false>::default(),
    );
    components.attach("ada", probe.clone()).unwrap();
    let mut after = |change: fn(&mut Authority)| {
        change(&mut game);
        components.sync(game.roster());
        (
            std::mem::take(&mut *probe.0.lock().unwrap()).concat(),
            components.is_active::<Probe<false>>("ada", game.roster()),
        )
    };
    assert_eq!(after(|_| {}), (String::new(), false));
    assert_eq!(
        after(|game| game.join("ada").unwrap()),
        ("+ada".into(), true)
    );
    assert_eq!(
        after(|game| game.note_disconnected("ada").unwrap()),
        (String::new(), true)
    );
    let expire_and_join_anew = |game: &mut Authority| {
        game.advance(Tick(3600));
        game.join("ada").unwrap();
    };
    assert_eq!(after(expire_and_join_anew), ("-ada".into(), false));
    assert_eq!(
        after(|game| game.remove("ada").unwrap()),
        (String::new(), false)
    );
}

#[test]
fn moving_a_component_unbinds_it_once() {
    let (game, mut components, probe) = (
        seated("ada bob", defaults),
        Components::default(),
        Probe::<false>::default(),
    );
    components.attach("ada", probe.clone()).unwrap();
    for (from, to) in [("ada", "ada"), ("ada", "ada"), ("ada", "bob")] {
        assert_eq!(components.reattach::<Probe<false>>(from, to), Ok(true));
        components.sync(game.roster());
    }
    assert_eq!(
        std::mem::take(&mut *probe.0.lock().unwrap()),
        ["+ada", "-ada", "+bob"]
    );
    assert!(
        components.get::<Probe<false>>("ada").is_none()
            && components.get_mut::<Probe<false>>("bob").is_some()
    );
    assert!(components.get::<Probe<true>>("bob").is_none());
}

#[test]
fn a_local_only_component_is_active_on_the_mirrors_own_player() {
    let (mut game, mut components) = (harness(defaults), Components::default());
    let (ada, _) = (game.join("ada"), game.join("bob"));
    ["ada", "bob"]
        .into_iter()
        .for_each(|key| components.attach(key, Probe::<true>::default()).unwrap());
    components.sync(game[ada].roster());
    assert_eq!(
        ["ada", "bob"].map(|key| components.is_active::<Probe<true>>(key, game[ada].roster())),
        [true, false]
    );
    assert_eq!(
        components
            .active::<Probe<true>>(game[ada].roster())
            .map(|(key, _)| key)
            .collect::<Vec<_>>(),
        [&key("ada")]
    );
}

#[test]
fn a_seat_that_is_taken_anew_in_the_same_tick_is_another_seat() {
    let (mut game, mut components, probe) = (
        seated("ada", defaults),
        Components::default(),
        Probe::<false>::default(),
    );
    components.attach("ada", probe.clone()).unwrap();
    components.sync(game.roster());
    game.remove("ada").and(game.join("ada")).unwrap();
    components.sync(game.roster());
    assert_eq!(
        std::mem::take(&mut *probe.0.lock().unwrap()),
        ["+ada", "-ada"]
    );
}

#[test]
fn a_resync_unbinds_nothing() {
    let (mut game, mut components, probe) = (
        harness(defaults),
        Components::default(),
        Probe::<false>::default(),
    );
    game.authority().join("first").unwrap();
    let ada = game.join("ada");
    components.attach("ada", probe.clone()).unwrap();
    components.sync(game[ada].roster());
    game.authority()
        .remove("first")
        .and(game.authority().note_disconnected("ada"))
        .unwrap();
    game.settle();
    components.sync(game[ada].roster());
    assert_eq!(std::mem::take(&mut *probe.0.lock().unwrap()), ["+ada"]);
    drop(components);
    assert_eq!(std::mem::take(&mut *probe.0.lock().unwrap()), ["-ada"]);
}

#[test]
fn components_can_move_to_another_thread() {
    let mut components = Components::default();
    components.attach("ada", Probe::<false>::default()).unwrap();
    let elsewhere = std::thread::spawn(move || components.get::<Probe<false>>("ada").is_some());
    assert!(elsewhere.join().unwrap());
}
