//! What is sent once and never repaired, because the next one will do.

use std::f32::consts::FRAC_1_SQRT_2;

use glam::{Quat, Vec3};

use super::{Malformed, Reader, put_varint};
use crate::{Pose, Tick};

const CLOCK: u8 = 0;
const POSE: u8 = 1;
/// Each of a rotation's three smallest components becomes a number from 0 to twice this.
const HALF_STEPS: f32 = 511.0;

/// A message beside the ordered stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aside {
    /// The server's tick, for a mirror that has had no frame to tell it by.
    Clock(Tick),
    /// The target's eye, in 20 bytes.
    Pose {
        /// The [`View::cut`](super::View::cut) that it belongs to.
        cut: u8,
        /// The low bits of the tick.
        tick: u16,
        /// The position exactly, and the rotation within a quarter of a degree.
        pose: Pose,
    },
}

impl Aside {
    /// Writes it onto the end of `out`.
    pub fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Clock(tick) => {
                out.push(CLOCK);
                put_varint(out, tick.0);
            }
            Self::Pose { cut, tick, pose } => {
                out.extend([POSE, cut]);
                out.extend(tick.to_le_bytes());
                for coordinate in pose.position.to_array() {
                    out.extend(coordinate.to_le_bytes());
                }
                out.extend(pack(pose.rotation).to_le_bytes());
            }
        }
    }

    /// `None` for a kind from a newer release.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>, Malformed> {
        let mut reader = Reader(bytes);
        match reader.byte()? {
            CLOCK => Ok(Some(Self::Clock(Tick(reader.varint()?)))),
            POSE => {
                let cut = reader.byte()?;
                let tick = u16::from_le_bytes(reader.array()?);
                let mut float = || reader.array().map(f32::from_le_bytes);
                let position = Vec3::new(float()?, float()?, float()?);
                let rotation = unpack(u32::from_le_bytes(reader.array()?));
                let pose = Pose::new(position, rotation)
                    .checked()
                    .map_err(|_| Malformed("a pose is not finite"))?;
                Ok(Some(Self::Pose { cut, tick, pose }))
            }
            _ => Ok(None),
        }
    }
}

/// Which component is largest, in two bits, then the other three in ten bits each.
fn pack(rotation: Quat) -> u32 {
    let largest = glam::Vec4::from(rotation).abs().max_position();
    let components = rotation.to_array();
    // A quaternion and its negative are one rotation, so the largest component can be made positive.
    let sign = components[largest].signum();
    let mut packed = largest as u32;
    for index in (0..4).filter(|&index| index != largest) {
        let scaled = (components[index] * sign / FRAC_1_SQRT_2).clamp(-1.0, 1.0);
        let steps = scaled * HALF_STEPS + HALF_STEPS;
        packed = packed << 10 | steps.round() as u32;
    }
    packed
}

fn unpack(mut packed: u32) -> Quat {
    let largest = (packed >> 30) as usize;
    let mut components = [0.0; 4];
    for index in (0..4).rev().filter(|&index| index != largest) {
        components[index] = ((packed & 1023) as f32 - HALF_STEPS) / HALF_STEPS * FRAC_1_SQRT_2;
        packed >>= 10;
    }
    let squares: f32 = components.iter().map(|c| c * c).sum();
    components[largest] = (1.0 - squares).max(0.0).sqrt();
    Quat::from_array(components)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pose_bytes() -> Vec<u8> {
        let mut bytes = Vec::new();
        let pose = Pose::new(Vec3::ONE, Quat::IDENTITY);
        Aside::Pose {
            cut: 1,
            tick: 2,
            pose,
        }
        .write(&mut bytes);
        bytes
    }

    #[test]
    fn a_pose_cut_anywhere_is_refused() {
        let bytes = pose_bytes();
        for len in 0..bytes.len() {
            assert!(Aside::read(&bytes[..len]).is_err(), "{len} bytes");
        }
    }

    #[test]
    fn a_position_that_is_not_finite_is_refused() {
        let mut bytes = pose_bytes();
        bytes[4..8].copy_from_slice(&f32::NAN.to_le_bytes());
        assert_eq!(Aside::read(&bytes).unwrap_err().0, "a pose is not finite");
    }

    #[test]
    fn a_rotation_and_its_negative_pack_alike() {
        let rotation = Quat::from_rotation_y(1.0);
        assert_eq!(pack(rotation), pack(-rotation));
    }
}
