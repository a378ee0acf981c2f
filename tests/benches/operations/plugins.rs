//! A frame of the Bevy plugins, in which one player scores.

use std::sync::Arc;

use bevy_app::App;
use bevy_muster::{MusterClient, MusterClientPlugin, MusterServer, MusterServerPlugin};
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use divan::{Bencher, bench};
use muster_client::Connection;
use muster_server::Host;
use muster_tests::Net;

use crate::fixture::{self, SIZES, alternate, in_turn, rows};
use crate::workload::Row;

struct Apps {
    server: App,
    client: App,
}

impl Apps {
    fn connected(rows: &[Row]) -> Self {
        let (net, settings) = (Net::simulated(0), fixture::settings(rows.len()));
        let tick = settings.tick_length();
        let app = || {
            let mut app = App::new();
            app.add_plugins(TimePlugin)
                .insert_resource(TimeUpdateStrategy::ManualDuration(tick));
            app
        };
        let mut host = Host::builder(settings)
            .network(Arc::new(net.node()))
            .bind()
            .unwrap();
        fixture::populate(host.authority_mut(), rows);
        let connection = Connection::builder()
            .network(Arc::new(net.node()))
            .ticket(host.ticket("ada").unwrap());

        let mut apps = Self {
            server: app(),
            client: app(),
        };
        apps.server
            .add_plugins(MusterServerPlugin)
            .insert_resource(MusterServer::from(host));
        apps.client
            .add_plugins(MusterClientPlugin)
            .insert_resource(MusterClient::from(connection.connect().unwrap()));
        for _ in 0..120 {
            apps.server.update();
            apps.client.update();
        }
        assert!(apps.client.world().resource::<MusterClient>().is_synced());
        apps
    }

    fn serve(&mut self, scorer: &Row) {
        self.server
            .world_mut()
            .resource_mut::<MusterServer>()
            .add_score(&scorer.key, 1)
            .unwrap();
        self.server.update();
    }
}

#[bench(args = SIZES, sample_size = 1)]
fn server_frame(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let mut next_row = in_turn(&rows);
    let follow = |apps: &mut Apps| apps.client.update();
    alternate(bencher, Apps::connected(&rows), follow, |apps, ()| {
        apps.serve(next_row())
    });
}

#[bench(args = SIZES, sample_size = 1)]
fn client_frame(bencher: Bencher, size: usize) {
    let rows = rows(size);
    let mut next_row = in_turn(&rows);
    let serve = |apps: &mut Apps| apps.serve(next_row());
    alternate(bencher, Apps::connected(&rows), serve, |apps, ()| {
        apps.client.update()
    });
}
