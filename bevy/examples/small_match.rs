//! A headless race: a server and two clients, each an `App` on its own thread, over loopback UDP.
//! Every lap is a point, and the first to three wins.
//!
//! `cargo run -p bevy_muster --example small_match`

use std::error::Error;
use std::thread;
use std::time::Duration;

use bevy_app::{ScheduleRunnerPlugin, prelude::*};
use bevy_ecs::prelude::*;
use bevy_muster::muster_client::Connection;
use bevy_muster::muster_server::{Event, Host, Join, Round, Settings, Ticket};
use bevy_muster::*;
use bevy_time::{Time, TimePlugin};
use bevy_transform::prelude::*;

const RUNNERS: [(&str, &str); 2] = [("ada", "Ada"), ("bob", "Bob")];
const LAP: f32 = 10.0;
const LAPS_TO_WIN: i64 = 3;

#[derive(Component)]
struct Speed(f32);

fn main() -> Result<(), Box<dyn Error>> {
    let mut settings = Settings::default();
    settings.net.bind.set_port(0);
    let host = Host::bind(settings)?;

    thread::scope(|scope| {
        for (key, name) in RUNNERS {
            let ticket = host.ticket(Join::new(key).name(name))?;
            scope.spawn(|| play(ticket));
        }
        serve(host);
        Ok(())
    })
}

fn headless() -> App {
    let mut app = App::new();
    let runner = ScheduleRunnerPlugin::run_loop(Duration::from_secs(1) / 60);
    app.add_plugins((
        TaskPoolPlugin::default(),
        TimePlugin,
        TransformPlugin,
        runner,
    ));
    app
}

fn serve(host: Host) {
    let is_live = |roster: CurrentRoster| roster.round() == Round::Live;
    headless()
        .add_plugins(MusterServerPlugin)
        .insert_resource(MusterServer::from(host))
        .add_observer(give_body)
        .add_systems(
            Update,
            (race.run_if(is_live), referee, close_when_empty).chain(),
        )
        .run();
}

fn give_body(on: On<Add, Player>, players: Query<&Player>, mut commands: Commands) -> Result {
    let speed = if players.get(on.entity)?.key() == "ada" {
        30.0
    } else {
        22.0
    };
    commands.spawn((Body, Speed(speed), ChildOf(on.entity)));
    Ok(())
}

fn race(
    mut bodies: Query<(&mut Transform, &Speed, &BoundTo)>,
    mut server: ResMut<MusterServer>,
    time: Res<Time>,
) -> Result {
    for (mut transform, speed, bound) in &mut bodies {
        transform.translation.x += speed.0 * time.delta_secs();
        server.set_score(bound.key(), (transform.translation.x / LAP) as i64)?;
    }
    Ok(())
}

fn referee(mut server: ResMut<MusterServer>) {
    let roster = server.roster();
    let next = match roster.round() {
        Round::None if roster.len() == RUNNERS.len() => Round::Live,
        Round::Live if roster.iter().any(|runner| runner.score >= LAPS_TO_WIN) => Round::Over,
        _ => return,
    };
    server.set_round(next);
}

fn close_when_empty(roster: CurrentRoster, mut exit: MessageWriter<AppExit>) {
    if roster.round() == Round::Over && roster.iter().all(|runner| !runner.is_connected()) {
        exit.write(AppExit::Success);
    }
}

fn play(ticket: Ticket) {
    let connection = Connection::connect(ticket).expect("a ticket is a way in");
    headless()
        .add_plugins(MusterClientPlugin)
        .insert_resource(MusterClient::from(connection))
        .add_systems(Update, follow)
        .run();
}

fn follow(
    mut events: MessageReader<MirrorEvent>,
    roster: CurrentRoster,
    mut exit: MessageWriter<AppExit>,
) {
    let me = roster.me().map_or("Somebody", |me| &me.name);
    for MirrorEvent(event) in events.read() {
        match event {
            Event::RoundChanged { round: Round::Live } => println!("{me} is off"),
            Event::RoundChanged { round: Round::Over } => {
                let laps: Vec<_> = roster
                    .iter()
                    .map(|runner| format!("{} {}", runner.name, runner.score))
                    .collect();
                println!("{me} sees the result: {}", laps.join(", "));
                exit.write(AppExit::Success);
            }
            Event::Closed { reason } => {
                println!("{me} is out: {reason}");
                exit.write(AppExit::error());
            }
            _ => {}
        }
    }
}
