//! A host and eight clients over real UDP, as one of the clients sees them. One player drops and
//! returns, another's seat expires, and the sides, the gates and the cameras do their work.
//!
//! It exits with 0 only if every mirror ends equal to the server.

use std::error::Error;
use std::thread::sleep;
use std::time::Duration;

use muster_client::{Mirror, State};
use muster_server::{Audience, Join, Pose, Quat, Request, Round, Settings, SpawnPoint, Vec3};
use muster_tests::{ClientId, Harness};

const NAMES: [&str; 8] = [
    "Ada", "Grace", "Linus", "Margaret", "Dennis", "Barbara", "Ken", "Radia",
];

struct Demo {
    game: Harness,
    /// The client whose scoreboard is shown.
    ada: ClientId,
}

impl Demo {
    /// Plays in real time until something holds.
    fn play_until(&mut self, mut holds: impl FnMut(&mut Harness) -> bool) {
        self.game.run_until(|game| {
            sleep(game.tick_length());
            holds(game)
        });
    }

    fn show(&mut self, headline: &str) {
        let until = self.game.net().now() + Duration::from_millis(600);
        self.play_until(|game| game.net().now() >= until);
        println!("\n== {headline}");
        print_scoreboard(self.game[self.ada].mirror());
    }
}

fn print_scoreboard(mirror: &Mirror) {
    let roster = mirror.roster();
    for team in roster
        .teams()
        .iter()
        .filter(|team| roster.member_count(&team.id) > 0)
    {
        println!("   {}", team.name);
        for player in roster.members(&team.id) {
            let state = match player.held_until {
                Some(until) => format!("held for {:.1} s", mirror.time_until(until).as_secs_f32()),
                None if mirror.target() == Some(&player.key) => "alive, watched".into(),
                None => if player.alive { "alive" } else { "-" }.into(),
            };
            let plan = player
                .meta
                .text("plan")
                .map(|plan| format!("plan: {plan}"))
                .unwrap_or_default();
            let line = format!(
                "{:10}{:>3} points{:>3} deaths   {state:16}{plan}",
                player.name, player.score, player.deaths
            );
            println!("     {}", line.trim_end());
        }
    }
}

fn settings() -> Settings {
    let mut settings = Settings::default();
    (
        settings.net.timeout_sec,
        settings.roster.reconnect_window_sec,
    ) = (1.0, 3.0);
    for (side, x) in [("blue", -20.0), ("red", 20.0)] {
        let points =
            (0..4).map(|z| SpawnPoint::new(side, Vec3::new(x, 0.0, z as f32), Quat::IDENTITY));
        settings.spawn.points.extend(points);
    }
    settings
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut game = Harness::loopback(settings());
    println!(
        "A host on {}, as Ada's client sees it.",
        game.host().local_addr()
    );
    let clients = NAMES.map(|name| game.join(Join::new(name.to_lowercase()).name(name)));
    let [ada, grace, _, _, _, _, _, radia] = clients;
    let mut demo = Demo { game, ada };

    let server = demo.game.authority();
    server.set_round(Round::Live);
    for key in NAMES.map(str::to_lowercase) {
        let pose = server.spawn(&key)?.ok_or("every side has spawn points")?;
        server.set_pose(&key, Pose::new(pose.position + Vec3::Y, pose.rotation))?;
    }
    server.set_meta_for("linus", "plan", "go left", Audience::Side)?;
    server.set_meta_for("grace", "plan", "flank", Audience::Side)?;
    demo.show("Eight players spawn. Both sides have a plan, and Ada is sent only blue's.");

    let server = demo.game.authority();
    for attacker in ["linus", "grace"] {
        if server.can_damage(attacker, "ada") {
            server.set_alive("ada", false)?;
            server.add_score(attacker, 10)?;
        }
    }
    demo.show("Linus's shot at Ada is blocked, and Grace's lands. Ada watches a teammate.");
    let camera = demo.game[ada].mirror().camera().ok_or("Ada has a camera")?;
    println!("   Her camera is at {}.", camera.position);
    for request in [Request::watch("grace")?, Request::switch("red")?] {
        let refusal = demo
            .game
            .request(ada, request.clone())
            .err()
            .ok_or("the server refuses that")?;
        println!("   {request:?}: {refusal}");
    }

    demo.game.node(grace).partition();
    demo.game.node(radia).partition();
    demo.play_until(|game| {
        game.roster()
            .iter()
            .filter(|player| !player.is_connected())
            .count()
            == 2
    });
    demo.show("Grace and Radia lose their connections. Their seats are held.");

    demo.game.node(grace).heal();
    demo.play_until(|game| game.is_current(grace));
    demo.show("Grace's client has come back by itself, to her side and her score.");

    demo.play_until(|game| game.roster().get("radia").is_none());
    demo.game.node(radia).heal();
    demo.play_until(|game| matches!(game[radia].mirror().state(), State::Closed(_)));
    demo.show("Radia is too late.");
    println!("   Her client is told: {}", demo.game.closed(radia));

    let server = demo.game.authority();
    server.join_spectators("margaret")?;
    server.despawn_all();
    let report = server.rebalance();
    server.set_round(Round::Over);
    demo.show("Margaret spectates, the round ends, and the sides are evened.");
    report
        .moves
        .iter()
        .for_each(|step| println!("   {}", step.explain()));

    demo.game.join(Join::new("radia").name("Radia"));
    demo.show("Radia joins again with a new ticket.");
    let mirrors = demo.game.clients().filter(|client| *client != radia);
    match mirrors
        .filter(|client| demo.game.is_current(*client))
        .count()
    {
        8 => println!("\nAll 8 mirrors equal the server."),
        equal => return Err(format!("only {equal} of 8 mirrors equal the server").into()),
    }
    Ok(())
}
