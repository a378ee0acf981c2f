//! A client's commands. One table serves JSON, words and `help`, so a new request is one entry.

use std::sync::LazyLock;

use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, FromArgMatches, Subcommand};
use muster_shared::{Refusal, Request};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};

use crate::json_or_text;

/// In the order in which `help` lists them.
static COMMANDS: &[Definition] = &[
    Definition {
        name: "status",
        help: "Show the roster",
        form: Form::Bare(ClientCommand::Status),
    },
    Definition {
        name: "ask",
        help: "Send a request that the game defines",
        form: Form::Json(
            Argument {
                field: "value",
                placeholder: "VALUE",
                help: "JSON, or plain text",
            },
            Request::ask,
        ),
    },
    Definition {
        name: "switch",
        help: "Ask to go to a side",
        form: Form::Text(
            Argument {
                field: "team",
                placeholder: "TEAM",
                help: "The side's id",
            },
            Request::switch,
        ),
    },
    Definition {
        name: "spectate",
        help: "Become a spectator",
        form: Form::request(Request::Spectate),
    },
    Definition {
        name: "play",
        help: "Stop spectating",
        form: Form::request(Request::Play),
    },
    Definition {
        name: "watch",
        help: "Watch a player",
        form: Form::Text(
            Argument {
                field: "key",
                placeholder: "KEY",
                help: "Their key",
            },
            Request::watch,
        ),
    },
    Definition {
        name: "next",
        help: "Watch the next player",
        form: Form::request(Request::Next),
    },
    Definition {
        name: "previous",
        help: "Watch the previous player",
        form: Form::request(Request::Previous),
    },
    Definition {
        name: "stop",
        help: "Watch nobody",
        form: Form::request(Request::Stop),
    },
    Definition {
        name: "pause",
        help: "Announce that this client is about to load",
        form: Form::Json(
            Argument {
                field: "seconds",
                placeholder: "SECONDS",
                help: "How long it may be silent",
            },
            pause,
        ),
    },
    Definition {
        name: "leave",
        help: "Give up the seat",
        form: Form::request(Request::Leave),
    },
    Definition {
        name: "quit",
        help: "Disconnect, and leave the seat held",
        form: Form::Bare(ClientCommand::Quit),
    },
];

fn pause(time: &Json) -> Result<Request, Refusal> {
    crate::seconds(time.as_f64().unwrap_or(f64::NAN)).map(Request::Pause)
}

/// A client's command, which the server's `request` takes too.
#[derive(Clone, Debug, PartialEq)]
pub enum ClientCommand {
    /// Show the roster.
    Status,
    /// Disconnect, and leave the seat held.
    Quit,
    /// A request, or why its argument cannot be sent. Such a line is still a command, and its reply has
    /// the refusal's own code rather than `bad_command`.
    Request(Result<Request, Refusal>),
}

impl ClientCommand {
    /// The request that it stands for. `status` and `quit` are none.
    pub fn request(&self) -> Result<Request, Refusal> {
        match self {
            Self::Request(request) => request.clone(),
            Self::Status | Self::Quit => {
                Err(Refusal::invalid("`status` and `quit` are not requests"))
            }
        }
    }
}

struct Definition {
    name: &'static str,
    help: &'static str,
    form: Form,
}

/// What follows a command's name, and how the command is made from it.
enum Form {
    Bare(ClientCommand),
    Text(Argument, fn(&str) -> Result<Request, Refusal>),
    Json(Argument, fn(&Json) -> Result<Request, Refusal>),
}

impl Form {
    const fn request(request: Request) -> Self {
        Self::Bare(ClientCommand::Request(Ok(request)))
    }
}

struct Argument {
    /// Its name in JSON.
    field: &'static str,
    /// Its name in a usage line.
    placeholder: &'static str,
    help: &'static str,
}

fn find(name: &str) -> Option<&'static Definition> {
    COMMANDS.iter().find(|definition| definition.name == name)
}

impl Argument {
    fn grammar(&self) -> Arg {
        Arg::new(self.field)
            .value_name(self.placeholder)
            .help(self.help)
            .required(true)
    }

    fn read_word<'a, T: Clone + Send + Sync + 'static>(
        &self,
        words: &'a ArgMatches,
    ) -> Result<&'a T, clap::Error> {
        words
            .get_one(self.field)
            .ok_or_else(|| clap::Error::new(ErrorKind::MissingRequiredArgument))
    }

    /// Refuses any field but its own.
    fn read_field<T: DeserializeOwned, E: Error>(
        &'static self,
        fields: Map<String, Json>,
    ) -> Result<T, E> {
        let mut argument = None;
        for (field, value) in fields {
            if field != self.field {
                return Err(E::unknown_field(&field, std::slice::from_ref(&self.field)));
            }
            argument = Some(T::deserialize(value).map_err(E::custom)?);
        }
        argument.ok_or_else(|| E::missing_field(self.field))
    }
}

impl<'de> Deserialize<'de> for ClientCommand {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static NAMES: LazyLock<Vec<&str>> =
            LazyLock::new(|| COMMANDS.iter().map(|definition| definition.name).collect());

        let mut fields = Map::deserialize(deserializer)?;
        let Some(name) = fields.shift_remove("cmd") else {
            return Err(D::Error::missing_field("cmd"));
        };
        let name = String::deserialize(name).map_err(D::Error::custom)?;
        let Some(definition) = find(&name) else {
            return Err(D::Error::unknown_variant(&name, &NAMES));
        };
        match &definition.form {
            Form::Bare(command) => Ok(command.clone()),
            Form::Text(argument, request) => {
                let text = argument.read_field::<String, D::Error>(fields)?;
                Ok(Self::Request(request(&text)))
            }
            Form::Json(argument, request) => {
                let value = argument.read_field::<Json, D::Error>(fields)?;
                Ok(Self::Request(request(&value)))
            }
        }
    }
}

impl Subcommand for ClientCommand {
    fn augment_subcommands(mut parent: Command) -> Command {
        for definition in COMMANDS {
            let command = Command::new(definition.name).about(definition.help);
            let command = match &definition.form {
                Form::Bare(_) => command,
                Form::Text(argument, _) => command.arg(argument.grammar()),
                Form::Json(argument, _) => {
                    // A negative number is no flag.
                    let value = argument.grammar().allow_hyphen_values(true);
                    command.arg(value.value_parser(json_or_text))
                }
            };
            parent = parent.subcommand(command);
        }
        parent
    }

    fn augment_subcommands_for_update(parent: Command) -> Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        find(name).is_some()
    }
}

impl FromArgMatches for ClientCommand {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let Some((name, words)) = matches.subcommand() else {
            return Err(clap::Error::new(ErrorKind::MissingSubcommand));
        };
        let Some(definition) = find(name) else {
            return Err(clap::Error::new(ErrorKind::InvalidSubcommand));
        };
        match &definition.form {
            Form::Bare(command) => Ok(command.clone()),
            Form::Text(argument, request) => {
                let text: &String = argument.read_word(words)?;
                Ok(Self::Request(request(text)))
            }
            Form::Json(argument, request) => {
                let value: &Json = argument.read_word(words)?;
                Ok(Self::Request(request(value)))
            }
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_json_give_the_same_command() {
        let cases = [
            ("quit", r#"{"cmd":"quit"}"#, ClientCommand::Quit),
            (
                "next",
                r#"{"cmd":"next"}"#,
                ClientCommand::Request(Ok(Request::Next)),
            ),
            (
                "ask -3",
                r#"{"cmd":"ask","value":-3}"#,
                ClientCommand::Request(Request::ask(&-3)),
            ),
            (
                "watch ''",
                r#"{"cmd":"watch","key":""}"#,
                ClientCommand::Request(Err(Refusal::UnknownPlayer { key: "".into() })),
            ),
        ];
        for (words, json, expected) in cases {
            let parse =
                |line: &str, is_json| crate::parse::<ClientCommand>(Ok(line.into()), is_json);
            assert_eq!(parse(words, false).unwrap(), expected);
            assert_eq!(parse(json, true).unwrap(), expected);
        }
    }

    #[test]
    fn a_missing_or_unknown_field_is_named() {
        let problem = |json| {
            serde_json::from_str::<ClientCommand>(json)
                .unwrap_err()
                .to_string()
        };
        assert_eq!(problem(r#"{"cmd":"switch"}"#), "missing field `team`");
        assert_eq!(
            problem(r#"{"cmd":"switch","to":"red"}"#),
            "unknown field `to`, expected `team`"
        );
    }
}
