//! The number of each [`Refusal`], and its parts.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Reader, decode, encode};
use crate::{Refusal, WatchRefusal};

/// A refusal that travels with its sentence, which a reader that lacks its number falls back on.
#[derive(Debug, PartialEq)]
pub struct WireRefusal(pub Refusal);

impl Serialize for WireRefusal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.0.to_string(), encode_refusal(&self.0)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for WireRefusal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (sentence, numbered): (&str, &[u8]) = Deserialize::deserialize(deserializer)?;
        Ok(Self(
            decode_refusal(numbered).unwrap_or_else(|| Refusal::because(sentence)),
        ))
    }
}

/// Makes both directions from one table, so that they cannot disagree. A variant that is not in the
/// table does not compile.
macro_rules! numbers {
    (
        $($number:literal => $variant:ident { $($part:ident),* },)+
        ; $forbidden:literal => Forbidden { $($watch_number:literal => $watch:ident,)+ }
    ) => {
        /// A refusal as its number and its parts, without its sentence.
        pub fn encode_refusal(refusal: &Refusal) -> Vec<u8> {
            match refusal {
                $(Refusal::$variant { $($part),* } => encode(&($number as u64, $($part,)*)),)+
                $(Refusal::Forbidden(WatchRefusal::$watch) => {
                    encode(&($forbidden as u64, $watch_number as u64))
                })+
            }
        }

        /// Reads [`encode_refusal`]. `None` for a number from a newer release.
        pub fn decode_refusal(bytes: &[u8]) -> Option<Refusal> {
            let mut reader = Reader(bytes);
            match reader.varint().ok()? {
                $($number => {
                    let ($($part,)*) = decode(reader.0).ok()?;
                    Some(Refusal::$variant { $($part),* })
                })+
                $forbidden => match reader.varint().ok()? {
                    $($watch_number => Some(Refusal::Forbidden(WatchRefusal::$watch)),)+
                    _ => None,
                },
                _ => None,
            }
        }
    };
}

// A number is never used again.
numbers! {
    0 => WrongProtocol { server, client },
    1 => WrongGameVersion { server, client },
    2 => Refused { reason },
    3 => Full { seats },
    4 => TooManyBots { max_bots },
    5 => AlreadyJoined {},
    6 => UnknownPlayer { key },
    7 => UnknownTeam { team },
    8 => UnknownRequest {},
    9 => SeatExpired {},
    10 => Kicked { reason },
    11 => Banned { reason },
    12 => Removed {},
    13 => Replaced {},
    14 => Left {},
    15 => Quit {},
    16 => Shutdown { seats_saved },
    17 => Disconnected {},
    18 => Unreachable {},
    19 => TicketSpent {},
    20 => TicketInvalid {},
    21 => NoGuests {},
    22 => Malformed { problem },
    23 => OverLimit { what, limit },
    24 => Invalid { problem },
    25 => Unanswered {},
    26 => SeatHeld {},
    27 => Spectating {},
    28 => SwitchingOff {},
    29 => ChoiceOff {},
    30 => RoundLive {},
    31 => Alive {},
    32 => Cooldown { seconds_left },
    33 => TeamFull { team, capacity },
    34 => Unbalanced { team, members },
    36 => TicketExpired {},
    37 => TicketUnreadable { problem },
    38 => WrongPassword {},
    39 => Locked {},
    40 => TeamClosed { team },
    41 => NotAPlayer {},
    42 => Transferred {},
    43 => Frozen {},
    44 => Moved { addrs },
    ;
    35 => Forbidden {
        0 => UnknownPlayer,
        1 => NotAViewer,
        2 => NotATarget,
        3 => CameraOff,
        4 => OwnSideOnly,
        5 => HiddenFromSpectators,
        6 => Enemy,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TeamId;

    #[test]
    fn a_refusal_is_its_number_and_then_its_parts() {
        let team = TeamId::new("red").unwrap();
        let cases: [(Refusal, &[u8]); 6] = [
            (
                Refusal::WrongProtocol {
                    server: 1,
                    client: 2,
                },
                &[0, 1, 2],
            ),
            (Refusal::SeatExpired, &[9]),
            (Refusal::Shutdown { seats_saved: true }, &[16, 1]),
            (Refusal::Cooldown { seconds_left: 7 }, &[32, 7]),
            (Refusal::TeamFull { team, capacity: 5 }, b"\x21\x03red\x05"),
            (WatchRefusal::Enemy.into(), &[35, 6]),
        ];
        for (refusal, bytes) in cases {
            assert_eq!(encode_refusal(&refusal), bytes);
            assert_eq!(decode_refusal(bytes), Some(refusal));
        }
    }

    #[test]
    fn an_unknown_number_falls_back_on_the_sentence() {
        assert_eq!(
            decode(b"\x03No.\x01\xc8"),
            Ok(WireRefusal(Refusal::because("No.")))
        );
    }
}
