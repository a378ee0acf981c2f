//! The match goes on while the game is paused, and its messages do not pile up.

use bevy_ecs::prelude::*;
use bevy_muster::prelude::*;
use bevy_time::{Time, Virtual};

use crate::rig::{Peek, seated};

#[test]
fn each_message_is_read_and_then_dropped_while_paused() {
    let ways: [fn(&mut Time<Virtual>); 2] =
        [|time| time.pause(), |time| time.set_relative_speed(0.0)];
    for pause in ways {
        let (mut app, _) = seated(["ada"]);
        app.update();
        app.roster_events();
        pause(&mut app.world_mut().resource_mut());
        for score in 1..=100 {
            app.server().set_score("ada", score).unwrap();
            app.update();
        }
        assert_eq!(app.roster_events().len(), 100);
        assert_eq!(app.world().resource::<Messages<RosterEvent>>().len(), 2);
    }
}

#[test]
fn the_first_paused_frame_keeps_the_messages_of_the_frame_before() {
    let (mut app, _) = seated(["ada"]);
    app.update();
    app.server().set_score("ada", 1).unwrap();
    app.update();
    app.world_mut().resource_mut::<Time<Virtual>>().pause();
    app.update();
    assert_eq!(app.world().resource::<Messages<RosterEvent>>().len(), 1);
}
