//! The scoreboard's loop, and its keys.

use std::mem::ManuallyDrop;
use std::sync::mpsc;
use std::time::Instant;
use std::{io, thread};

use muster_client::{Event, Mirror, Refusal, Request};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyModifiers};

use crate::Client;
use crate::scoreboard::Scoreboard;

/// Frames between redraws that no event or key has called for, which keeps countdowns moving.
const REDRAW_FRAMES: u32 = 15;

pub fn run(client: &mut Client, is_signalled: impl Fn() -> bool) -> io::Result<()> {
    // Dropping a terminal that has hung up would panic on reporting that.
    let mut terminal = ManuallyDrop::new(ratatui::try_init()?);
    let shown = show(&mut terminal, client, is_signalled);
    shown
        .and(terminal.show_cursor())
        .and(ratatui::try_restore())
}

/// On a thread of its own, because crossterm never returns from a terminal that has hung up.
fn read_input() -> mpsc::Receiver<event::Event> {
    let (sender, input) = mpsc::sync_channel(16);
    thread::spawn(move || {
        while let Ok(event) = event::read() {
            if sender.send(event).is_err() {
                break;
            }
        }
    });
    input
}

fn show(
    terminal: &mut DefaultTerminal,
    client: &mut Client,
    is_signalled: impl Fn() -> bool,
) -> io::Result<()> {
    let input = read_input();
    let mut board = Scoreboard::default();
    let mut frames_to_redraw = 0;
    while client.closed().is_none() && !is_signalled() {
        thread::sleep(
            client
                .next_frame()
                .saturating_duration_since(Instant::now()),
        );
        for event in input.try_iter() {
            frames_to_redraw = 0;
            let Some(key) = event.as_key_press_event() else {
                continue;
            };
            match key.code {
                KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
                KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(()),
                KeyCode::Up => board.scroll = board.scroll.saturating_sub(1),
                KeyCode::Down => board.scroll += 1,
                code => {
                    let mirror = client.connection.mirror_mut();
                    if let Some(request) = request_for(code, mirror) {
                        board.notice = mirror.request(request).err();
                    }
                }
            }
        }
        client.update();
        while let Some(event) = client.connection.mirror_mut().poll_event() {
            frames_to_redraw = frames_to_redraw.min(2);
            note(event, &mut board.notice);
        }
        if frames_to_redraw == 0 {
            terminal.draw(|frame| board.draw(frame, client.connection.mirror()))?;
            frames_to_redraw = REDRAW_FRAMES;
        }
        frames_to_redraw -= 1;
    }
    Ok(())
}

fn request_for(key: KeyCode, mirror: &Mirror) -> Option<Request> {
    Some(match key {
        KeyCode::Char(digit @ '1'..='9') => {
            let index = digit as usize - '1' as usize;
            let side = mirror.roster().teams().playing().nth(index)?;
            Request::Switch(side.id.clone())
        }
        KeyCode::Char('s') => Request::Spectate,
        KeyCode::Char('p') => Request::Play,
        KeyCode::Char('n') | KeyCode::Right => Request::Next,
        KeyCode::Char('b') | KeyCode::Left => Request::Previous,
        KeyCode::Char('L') => Request::Leave,
        _ => return None,
    })
}

fn note(event: Event, notice: &mut Option<Refusal>) {
    match event {
        Event::Answered { refusal, .. } => *notice = refusal,
        Event::Reconnecting { reason } => *notice = Some(reason),
        Event::SaveFailed { message } => *notice = Some(Refusal::because(message)),
        Event::Synced => *notice = None,
        _ => {}
    }
}
