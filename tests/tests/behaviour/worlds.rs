//! The game's own bytes in a save.

use muster_tests::MemoryStorage;

use crate::*;

#[test]
fn every_save_holds_the_world_of_its_own_tick() {
    let disk = MemoryStorage::default();
    disk.set_latency(3);
    let mut game = Harness::new(
        Net::simulated(1),
        settings(defaults),
        Some(disk.clone()),
        None,
    );
    game.authority().set_world(0_u64.to_le_bytes()).unwrap();
    let mut encoded = 0;
    for tick in 0..600 {
        if tick % 100 == 0 {
            game.connect(tick.to_string());
        }
        if game.host().wants_world() {
            let now = game.authority().tick().0;
            game.authority().set_world(now.to_le_bytes()).unwrap();
            encoded += 1;
        }
        game.step();
        if let Some(bytes) = disk.bytes() {
            let saved = Authority::restore(settings(defaults), &bytes).unwrap();
            assert_eq!(saved.world(), Some(&saved.tick().0.to_le_bytes()[..]));
        }
    }
    assert_eq!(game.roster().len(), 6);
    assert!(
        encoded <= disk.saves() + 12,
        "{encoded} worlds for {} saves",
        disk.saves()
    );
}

#[test]
fn a_fresh_match_has_no_world() {
    let mut game = Harness::new(
        Net::simulated(1),
        settings(defaults),
        Some(Default::default()),
        None,
    );
    game.authority().set_world("dust").unwrap();
    game.run_for(seconds(1));
    game.start_host(false);
    assert_eq!(game.authority().world(), Some(&b"dust"[..]));
    game.start_host(true);
    assert_eq!(game.authority().world(), None);
}
