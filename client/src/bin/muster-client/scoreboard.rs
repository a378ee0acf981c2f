//! What the terminal shows. Every string from the server passes through `printable`.

use std::cmp::Reverse;

use muster_client::{Mirror, Record, Refusal, Round, Team};
use muster_console::{printable, seat_state};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Cell, Padding, Row, Table};

const KEYS: &str = "1-9 switch  s spectate  p play  ←→ watch  ↑↓ scroll  L leave  q quit";

#[derive(Default)]
pub struct Scoreboard {
    /// The last refusal.
    pub notice: Option<Refusal>,
    pub scroll: usize,
}

impl Scoreboard {
    pub fn draw(&mut self, frame: &mut Frame, mirror: &Mirror) {
        let [board, notice, keys] = Layout::vertical([
            Constraint::Fill(1),
            Constraint::Length(1),
            Constraint::Length(1),
        ])
        .areas(frame.area());
        let rows: Vec<Row> = mirror
            .roster()
            .teams()
            .iter()
            .flat_map(|side| side_rows(mirror, side))
            .collect();
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .padding(Padding::horizontal(1));
        let block = block
            .title(title(mirror))
            .title(connection(mirror).right_aligned());
        // The header takes one line.
        let visible_rows = usize::from(block.inner(board).height).saturating_sub(1);
        self.scroll = self.scroll.min(rows.len().saturating_sub(visible_rows));

        let widths = [
            Constraint::Fill(2),
            Constraint::Length(13),
            Constraint::Length(7),
            Constraint::Length(7),
            Constraint::Fill(1),
        ];
        let header = Row::new([
            Cell::from(""),
            "".into(),
            number("score"),
            number("deaths"),
            "  class".into(),
        ])
        .dim();
        frame.render_widget(
            Table::new(rows.into_iter().skip(self.scroll), widths)
                .header(header)
                .block(block),
            board,
        );
        let sentence = self
            .notice
            .as_ref()
            .map(|refusal| printable(&refusal.to_string()));
        frame.render_widget(
            Line::from(format!(" {}", sentence.unwrap_or_default())).yellow(),
            notice,
        );
        frame.render_widget(Line::from(format!(" {KEYS}")).dim(), keys);
    }
}

fn title(mirror: &Mirror) -> Line<'static> {
    let round = match mirror.roster().round() {
        Round::None => "",
        Round::Live => "· round live ",
        Round::Over => "· round over ",
    };
    Line::from(vec![" Muster ".bold(), round.into()])
}

fn connection(mirror: &Mirror) -> Line<'static> {
    let link = mirror.link_stats();
    if !mirror.is_synced() {
        return Line::from(format!(" {}… ", mirror.state().name())).yellow();
    }
    Line::from(format!(
        " {} ms · {:.0}% loss ",
        link.rtt.as_millis(),
        link.loss * 100.0
    ))
}

fn number(value: impl ToString) -> Cell<'static> {
    Line::from(value.to_string()).right_aligned().into()
}

fn side_rows(mirror: &Mirror, side: &Team) -> Vec<Row<'static>> {
    let roster = mirror.roster();
    let mut members: Vec<&Record> = roster.members(&side.id).collect();
    if members.is_empty() && !side.id.is_playing() {
        return Vec::new();
    }
    members.sort_by_key(|record| Reverse(record.score));
    let color = Color::Rgb(side.color.0, side.color.1, side.color.2);
    let (key, total) = match roster.teams().team_index(&side.id) {
        0 => (String::new(), String::new()),
        index => {
            let total: i128 = members.iter().map(|record| i128::from(record.score)).sum();
            (format!("{index} "), total.to_string())
        }
    };
    let seats = match side.capacity {
        Some(capacity) => format!("seats {}/{capacity}", members.len()),
        None => format!("seats {}", members.len()),
    };
    let heading = Row::new([
        format!("{key}{}", printable(&side.name)).into(),
        seats.into(),
        number(total),
    ]);
    let mut rows = vec![heading.style(Style::new().fg(color).bold())];
    for record in members {
        rows.push(player_row(mirror, record, color));
    }
    rows.push(Row::new([""]));
    rows
}

fn player_row(mirror: &Mirror, record: &Record, color: Color) -> Row<'static> {
    let is_me = mirror.me().is_some_and(|me| me.key == record.key);
    let mut name = vec![
        Span::from(if is_me { "▸ " } else { "  " }),
        printable(&record.name).fg(color),
    ];
    if record.bot {
        name.push(" bot".dim());
    }
    let watchers = mirror.watchers().len();
    let state = if mirror.target() == Some(&record.key) {
        "watched".reversed()
    } else if is_me && watchers > 0 {
        format!("seen by {watchers}").into()
    } else {
        let state = Span::from(seat_state(record, |tick| mirror.time_until(tick)));
        if record.is_connected() {
            state
        } else {
            state.yellow()
        }
    };
    let class = format!(
        "  {}",
        printable(record.class.as_deref().unwrap_or_default())
    );
    let row = Row::new([
        Line::from(name).into(),
        state.into(),
        number(record.score),
        number(record.deaths),
        class.into(),
    ]);
    if is_me { row.bold() } else { row }
}
